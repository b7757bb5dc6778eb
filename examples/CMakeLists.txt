# A project of its own, for an installed Riffle.
cmake_minimum_required(VERSION 4.4)
project(topk LANGUAGES C CXX)

find_package(riffle REQUIRED)

add_executable(topk topk.cc)
target_link_libraries(topk PRIVATE riffle::client)
