# What `cmake --install` installs, and the Debian packages that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS riffle COMPONENT programs)
if(RIFFLE_SERVER)
  install(TARGETS riffle-server COMPONENT programs)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/riffle)
set_target_properties(riffle_client PROPERTIES EXPORT_NAME client)
install(TARGETS riffle_client riffle_client_code riffle_columns riffle_wire riffle_messages riffle_base
  EXPORT riffle-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT riffle-targets NAMESPACE riffle:: DESTINATION ${package_dir})
write_basic_package_version_file(riffle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/ClientDependencies.cmake cmake/riffle-config.cmake
  ${PROJECT_BINARY_DIR}/riffle-config-version.cmake DESTINATION ${package_dir})
# The .proto files go beside the headers, where protoc looks for its own.
install(DIRECTORY client/include/riffle proto/include/riffle proto/riffle TYPE INCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Riffle project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
  "Exact sorting, selection, sampling and quantized math on a shared GPU")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME riffle)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server and the command line.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libriffle-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ client and the .proto files.")
# gRPC's CMake package fails without its compiler plugins.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
  "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
include(CPack)
