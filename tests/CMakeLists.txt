find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cc unit/*.cc conformance/*.cc e2e/*.cc)
add_executable(riffle-tests ${test_sources})
target_link_libraries(riffle-tests PRIVATE riffle::client riffle_serving GTest::gmock rapidcheck)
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
  target_link_libraries(cub_peer PRIVATE riffle_flags)
  set_target_properties(cub_peer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
else()
  add_custom_target(cub_peer)
endif()

# It links only with the preset `fuzz`.
add_executable(riffle-fuzz EXCLUDE_FROM_ALL fuzz/readers.cc)
target_link_libraries(riffle-fuzz PRIVATE riffle_formats)
target_link_options(riffle-fuzz PRIVATE -fsanitize=fuzzer)
