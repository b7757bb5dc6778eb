find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# What the back ends build on. It knows nothing of protobuf.
add_library(riffle_memory STATIC budget.cc workspace.cc)
target_link_libraries(riffle_memory PUBLIC riffle_base)
target_include_directories(riffle_memory SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR})

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cc)
add_library(riffle_cpu STATIC ${cpu_sources})
target_link_libraries(riffle_cpu PUBLIC riffle_memory PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb)
# For the loops that cpu/vectorised.h marks. Nothing reads errno or floating-point exceptions.
target_compile_options(riffle_cpu PRIVATE
  -fno-math-errno -fno-trapping-math "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-funswitch-loops;-fvect-cost-model=dynamic>")
# Or GCC copies Highway 1.0's lookup tables to the stack for every vector that it compresses.
# Its AddressSanitizer would poison the one shared copy whenever a thread leaves that scope.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=.*address")
  set_source_files_properties(cpu/keys.cc PROPERTIES COMPILE_OPTIONS -fmerge-all-constants)
endif()

if(RIFFLE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cu cuda/*.cc)
  list(FILTER cuda_sources EXCLUDE REGEX "absent\\.cc$")
  add_library(riffle_cuda STATIC ${cuda_sources})
  target_link_libraries(riffle_cuda PRIVATE CUDA::cudart_static)
else()
  add_library(riffle_cuda STATIC cuda/absent.cc)
endif()
target_link_libraries(riffle_cuda PUBLIC riffle_memory)
# Their time goes on their own code, so batches would gain little.
set_target_properties(riffle_cpu riffle_cuda PROPERTIES UNITY_BUILD OFF)

# Operations register themselves and nothing refers to them, so the whole archive is linked.
file(GLOB operation_sources CONFIGURE_DEPENDS ops/*.cc)
add_library(riffle_plans STATIC engine.cc operation.cc program.cc ${operation_sources})
target_link_libraries(riffle_plans PUBLIC riffle_messages riffle_cpu riffle_cuda)
add_library(riffle_engine INTERFACE)
target_link_libraries(riffle_engine INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,riffle_plans>")
