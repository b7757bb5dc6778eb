# From 3.12 on, one build serves every later Python.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package_dir ${PROJECT_BINARY_DIR}/python/riffle)
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  buffers.cc calls.cc module.cc tables.cc)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package_dir})

# A shared gRPC binds to the one inside grpcio or pyarrow, and crashes. So it is linked in, and
# nothing but the module's entry point is exported.
foreach(name grpc++ grpc gpr upb address_sorting)
  find_library(${name}_archive lib${name}.a REQUIRED)
  list(APPEND static_grpc ${${name}_archive})
endforeach()
foreach(target gRPC::grpc gRPC::gpr)
  get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
  list(FILTER needs EXCLUDE REGEX "gRPC::")
  list(APPEND static_grpc ${needs})
endforeach()
target_link_libraries(_native PRIVATE riffle_client_code riffle_wire ${static_grpc})
target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(MAKE_DIRECTORY ${package_dir})
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/riffle
  riffle/*.py riffle/*.pyi riffle/py.typed riffle/_operations riffle/dask)
foreach(name ${package_files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/riffle/${name} ${package_dir}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin ${package_dir}/bin SYMBOLIC)
