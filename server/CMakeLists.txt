find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

file(GLOB server_sources CONFIGURE_DEPENDS *.cc)
list(FILTER server_sources EXCLUDE REGEX "/main\\.cc$")
add_library(riffle_serving STATIC ${server_sources})
target_link_libraries(riffle_serving PUBLIC
  riffle_engine riffle_services spdlog::spdlog gRPC::grpc++_reflection
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto prometheus-cpp::pull)

add_executable(riffle-server main.cc)
target_link_libraries(riffle-server PRIVATE riffle_serving CLI11::CLI11)
