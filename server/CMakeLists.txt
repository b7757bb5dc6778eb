find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

add_library(riffle_serving STATIC
  call.cc numbers.cc segments.cc server.cc service.cc store.cc streams.cc)
target_link_libraries(riffle_serving PUBLIC
  riffle_engine riffle_wire spdlog::spdlog gRPC::grpc++_reflection gRPC::grpc++)

add_executable(riffle-server main.cc)
target_link_libraries(riffle-server PRIVATE riffle_serving CLI11::CLI11)
