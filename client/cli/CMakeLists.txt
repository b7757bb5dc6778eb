find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cc)
add_executable(riffle ${cli_sources})
target_link_libraries(riffle PRIVATE riffle::client CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(riffle riffle-server)
