# What a wheel holds beside the package's Python files.

install(TARGETS _native DESTINATION riffle)
install(DIRECTORY proto/riffle DESTINATION riffle/proto)
foreach(program riffle riffle-server)
  if(TARGET ${program})
    install(TARGETS ${program} DESTINATION riffle/bin)
    install(PROGRAMS client/python/launch.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program})
  endif()
endforeach()
