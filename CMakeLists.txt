cmake_minimum_required(VERSION 3.25)

file(STRINGS VERSION riffle_version)
project(riffle VERSION ${riffle_version} LANGUAGES C CXX)

include(cmake/Toolchain.cmake)

option(RIFFLE_PYTHON "Build the Python module" OFF)
option(RIFFLE_TESTS "Build the tests and benchmarks" OFF)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)

add_subdirectory(proto)
add_subdirectory(engine)
add_subdirectory(server)
add_subdirectory(client)
if(RIFFLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
