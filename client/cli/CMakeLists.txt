find_package(CLI11 CONFIG REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cc)
add_executable(riffle ${cli_sources})
target_link_libraries(riffle PRIVATE riffle::client riffle_formats CLI11::CLI11)
if(RIFFLE_SERVER)
  add_dependencies(riffle riffle-server)
endif()
