include(${CMAKE_CURRENT_LIST_DIR}/ClientDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/riffle-targets.cmake)
