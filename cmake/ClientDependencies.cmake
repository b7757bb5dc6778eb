# What riffle::client links to. The installed package reads this too.

find_package(absl CONFIG REQUIRED)
# Current releases have a package of their own, which CMake's module would clash with.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
