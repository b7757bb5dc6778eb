# Languages, flags and build tools for every target.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Riffle needs GCC 16, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Reading headers takes most of a file's time, so files are compiled in batches. Their private names
# must then differ within a target.
option(CMAKE_UNITY_BUILD "Compile several files at once" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 9)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Hot loops are vectorised by hand, so -O3 would only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# So that programs, wheels and packages run on systems whose own C++ library is older.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++>)
endif()

set(found_nvcc OFF)
if(RIFFLE_SERVER)
  # CUDA 13.0 takes neither GCC 16 nor C++23, so .cu files and the headers that they read are C++20.
  if(NOT DEFINED ENV{CUDAHOSTCXX})
    find_program(RIFFLE_OLDER_GCC NAMES g++-15 g++-14 g++-13 g++-12)
    if(RIFFLE_OLDER_GCC AND NOT CMAKE_CUDA_HOST_COMPILER)
      set(CMAKE_CUDA_HOST_COMPILER ${RIFFLE_OLDER_GCC})
    endif()
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(found_nvcc ON)
  endif()
endif()
option(RIFFLE_CUDA "Build the CUDA back end" ${found_nvcc})
if(RIFFLE_CUDA)
  # Machine code for Hopper, and PTX that the driver compiles for any other card from Turing on.
  set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "GPU architectures to build for")
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  # The toolkit's folders alone, or the older compiler's libraries would be linked.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, every checkout and every build folder at its top share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# What each of Riffle's own targets links to. Without contraction, the CPU and the GPU round alike.
# Debian's Abseil includes <ciso646>, which is a #warning.
add_library(riffle_flags INTERFACE)
target_include_directories(riffle_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(riffle_flags INTERFACE RIFFLE_VERSION="${PROJECT_VERSION}")
target_compile_options(riffle_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-cpp;-Wno-missing-field-initializers;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>")
