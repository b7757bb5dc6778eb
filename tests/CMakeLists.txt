find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cc unit/*.cc conformance/*.cc e2e/*.cc faults/*.cc)
add_executable(riffle-tests ${test_sources})
target_link_libraries(riffle-tests PRIVATE riffle::client riffle_serving GTest::gmock rapidcheck)
add_dependencies(riffle-tests riffle-server)
add_test(NAME riffle-tests COMMAND riffle-tests)

add_executable(riffle-bench-calls bench/calls.cc)
target_link_libraries(riffle-bench-calls PRIVATE riffle::client)

add_executable(riffle-example ../examples/topk.cc)
target_link_libraries(riffle-example PRIVATE riffle::client)

# A plain Python client, generated from the .proto files alone.
file(GLOB proto_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/riffle/v1/*.proto)
set(stubs_dir ${PROJECT_BINARY_DIR}/stubs)
file(MAKE_DIRECTORY ${stubs_dir})
find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
add_custom_command(
  OUTPUT ${stubs_dir}/riffle/v1/service_pb2_grpc.py
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --python_out=${stubs_dir}
    --grpc_out=${stubs_dir} --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} ${proto_files}
  DEPENDS ${proto_files})
add_custom_target(riffle_python_stubs ALL DEPENDS ${stubs_dir}/riffle/v1/service_pb2_grpc.py)

if(RIFFLE_CUDA)
  # Slow to compile, so only the benchmark and the bundle ask for it.
  add_library(cub_peer MODULE EXCLUDE_FROM_ALL bench/cub_peer.cu)
  add_library(illegal_address MODULE faults/illegal_address.cu)
  foreach(module cub_peer illegal_address)
    target_link_libraries(${module} PRIVATE riffle_flags)
    set_target_properties(${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  endforeach()
else()
  add_custom_target(cub_peer)
endif()

# These link only with the preset `fuzz`.
add_executable(fuzz-readers EXCLUDE_FROM_ALL fuzz/readers.cc)
target_link_libraries(fuzz-readers PRIVATE riffle_formats -fsanitize=fuzzer)
add_executable(fuzz-plans EXCLUDE_FROM_ALL fuzz/plans.cc)
target_link_libraries(fuzz-plans PRIVATE riffle_serving -fsanitize=fuzzer)
