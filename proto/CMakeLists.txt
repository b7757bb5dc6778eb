# Types and memory, with no protobuf: all that CUDA code may use.
add_library(riffle_base STATIC
  address.cc coverage.cc dtype.cc elements.cc host_memory.cc posix.cc quantized_layout.cc
  segment_socket.cc tensor_type.cc text.cc thread_pool.cc)
target_include_directories(riffle_base PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# The public headers ask for no more, so that CUDA code can include them.
target_compile_features(riffle_base PUBLIC cxx_std_20)
target_link_libraries(riffle_base PUBLIC
  $<BUILD_INTERFACE:riffle_flags> absl::cleanup absl::flat_hash_map absl::statusor absl::str_format
  absl::synchronization absl::time)

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(protos grpc/health/v1/health
  riffle/v1/operations riffle/v1/plan riffle/v1/service riffle/v1/tensor)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE proto_files)
list(TRANSFORM protos PREPEND ${generated_dir}/ OUTPUT_VARIABLE generated)
list(TRANSFORM generated APPEND .pb.cc OUTPUT_VARIABLE message_sources)
list(TRANSFORM generated APPEND .pb.h OUTPUT_VARIABLE message_headers)
list(TRANSFORM generated APPEND .grpc.pb.cc OUTPUT_VARIABLE service_sources)
list(FILTER service_sources INCLUDE REGEX "/(health|service)\\.grpc")
add_custom_command(
  OUTPUT ${message_sources} ${message_headers} ${service_sources}
  COMMAND protobuf::protoc -I . --cpp_out=${generated_dir} --grpc_out=${generated_dir}
    --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto_files}
  DEPENDS ${proto_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the protocol's C++")

# The health messages stay out of clients, whose programs may have their own copy.
list(POP_FRONT message_sources health_source)
add_library(riffle_messages STATIC convert.cc ${message_sources})
target_include_directories(riffle_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(riffle_messages PUBLIC riffle_base protobuf::libprotobuf)

# Compiles against gRPC but leaves linking it to each program: the Python module needs it static.
add_library(riffle_wire STATIC frame.cc)
target_include_directories(riffle_wire SYSTEM PUBLIC
  $<TARGET_PROPERTY:gRPC::grpc++,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(riffle_wire PUBLIC riffle_messages)

add_library(riffle_services STATIC EXCLUDE_FROM_ALL ${health_source} ${service_sources})
target_link_libraries(riffle_services PUBLIC riffle_wire gRPC::grpc++)
# Generated files share private names.
set_target_properties(riffle_messages riffle_services PROPERTIES UNITY_BUILD OFF)
