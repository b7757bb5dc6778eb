add_subdirectory(formats)

# Everything but the choice of how gRPC is linked.
file(GLOB client_sources CONFIGURE_DEPENDS *.cc tables/*.cc)
add_library(riffle_client_code STATIC ${client_sources})
target_link_libraries(riffle_client_code PUBLIC riffle_columns riffle_wire)

# Its loops over whole columns are left to the compiler to vectorise.
set_source_files_properties(tables/keys.cc PROPERTIES COMPILE_OPTIONS -O3)

add_library(riffle_client INTERFACE)
target_link_libraries(riffle_client INTERFACE riffle_client_code riffle_wire gRPC::grpc++)
add_library(riffle::client ALIAS riffle_client)

add_subdirectory(cli)
if(RIFFLE_PYTHON)
  add_subdirectory(python)
endif()
