# Types and memory, with no protobuf: all that CUDA code may use.
add_library(riffle_base STATIC
  address.cc coverage.cc dtype.cc host_memory.cc posix.cc segment_socket.cc tensor_type.cc text.cc)
target_include_directories(riffle_base PUBLIC include)
target_link_libraries(riffle_base PUBLIC
  riffle_flags absl::cleanup absl::flat_hash_map absl::statusor absl::str_format
  absl::synchronization absl::time)

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(protos tensor operations plan service)
list(TRANSFORM protos REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/riffle/v1/\\1.proto"
  OUTPUT_VARIABLE proto_files)
list(TRANSFORM protos REPLACE "(.+)" "${generated_dir}/riffle/v1/\\1.pb.cc"
  OUTPUT_VARIABLE message_sources)
set(service_source ${generated_dir}/riffle/v1/service.grpc.pb.cc)
add_custom_command(
  OUTPUT ${message_sources} ${service_source}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated_dir}
    --grpc_out=${generated_dir} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
    ${proto_files}
  DEPENDS ${proto_files}
  COMMENT "Generating the protocol's C++")

add_library(riffle_messages STATIC convert.cc ${message_sources})
target_include_directories(riffle_messages SYSTEM PUBLIC ${generated_dir})
target_link_libraries(riffle_messages PUBLIC riffle_base protobuf::libprotobuf)

# Compiles against gRPC but leaves linking it to each program: the Python module needs it static.
add_library(riffle_wire STATIC frame.cc ${service_source})
target_include_directories(riffle_wire SYSTEM PUBLIC
  $<TARGET_PROPERTY:gRPC::grpc++,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(riffle_wire PUBLIC riffle_messages)
