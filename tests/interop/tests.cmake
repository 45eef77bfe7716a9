find_program(SPRY_THRIFT thrift REQUIRED)
set(SPRY_PEER_DIR ${PROJECT_BINARY_DIR}/peers CACHE PATH "Where Apache's peers are built. Builds may share it")

set(here ${CMAKE_CURRENT_LIST_DIR})
set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(idl ${here}/matrix.thrift ${here}/basics.thrift)

add_custom_command(OUTPUT python/matrix/Matrix.py DEPENDS ${idl}
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} -nowarn -r --gen py -out python ${here}/matrix.thrift VERBATIM)
file(GENERATE OUTPUT ${bin}/interop-python CONTENT "#!/bin/sh\nexec '${SPRY_PYTHON}' '${here}/peer.py' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

# Builds bin/NAME-LANGUAGE, a peer on Apache's library, from the source beside the IDL file. Further
# arguments are what else it depends on.
function(spry_add_peer NAME IDL LANGUAGE)
  add_custom_command(OUTPUT ${bin}/${NAME}-${LANGUAGE} DEPENDS ${IDL} ${ARGN} ${here}/build_peer.sh
    COMMAND ${here}/build_peer.sh ${IDL} ${LANGUAGE} ${SPRY_THRIFT} ${SPRY_PEER_DIR} ${bin}/${NAME}-${LANGUAGE} VERBATIM)
endfunction()

spry_add_peer(interop ${here}/matrix.thrift cpp ${idl} ${here}/peer.cpp ${here}/wiring.h)
spry_add_peer(interop ${here}/matrix.thrift java ${idl} ${here}/Peer.java ${here}/Wiring.java)
add_custom_target(interop-apache ALL DEPENDS python/matrix/Matrix.py ${bin}/interop-cpp ${bin}/interop-java)

add_executable(interop-native ${here}/native.c ${here}/peer.c tests/support/latch.c)
target_include_directories(interop-native PRIVATE ${PROJECT_SOURCE_DIR})
spry_generate(interop-native ${here}/matrix.thrift)
spry_generate(interop-native ${here}/idle.thrift)

add_executable(interop-stock ${here}/stock.c ${here}/peer.c)
target_include_directories(interop-stock PRIVATE ${PROJECT_SOURCE_DIR})
spry_generate(interop-stock ${here}/matrix.thrift CGLIB)
spry_generate(interop-stock ${here}/idle.thrift)
target_link_libraries(interop-stock PRIVATE spry::needs-private)

spry_add_test(interop-matrix ${SPRY_PYTHON} tests/interop/test_matrix.py)

# ThriftTest. The test needs spry's peer and Python's. `./dev interop` builds the others, as cross-peers.
set(cross ${here}/cross)
add_custom_command(OUTPUT python/cross/ThriftTest.py DEPENDS ${cross}/cross.thrift
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} -nowarn --gen py -out python ${cross}/cross.thrift VERBATIM)
add_custom_target(cross-python-stubs ALL DEPENDS python/cross/ThriftTest.py)
set(python "#!/bin/sh
export SPRY_BIN='${bin}' PYTHONPATH='${PROJECT_BINARY_DIR}/python:${here}:${PROJECT_SOURCE_DIR}/tests/support'
exec '${SPRY_PYTHON}' -B")
file(GENERATE OUTPUT ${bin}/cross-python CONTENT "${python} '${cross}/peer.py' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
file(GENERATE OUTPUT ${bin}/cross-test CONTENT "${python} '${cross}/test_cross.py' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

add_executable(cross-spry ${cross}/peer.c ${here}/peer.c)
target_include_directories(cross-spry PRIVATE ${PROJECT_SOURCE_DIR})
spry_generate(cross-spry ${cross}/cross.thrift)
spry_generate(cross-spry ${here}/idle.thrift)

spry_add_peer(cross ${cross}/cross.thrift cpp ${cross}/peer.cpp ${here}/wiring.h)
spry_add_peer(cross ${cross}/cross.thrift java ${cross}/Peer.java ${here}/Wiring.java)
spry_add_peer(cross ${cross}/cross.thrift go ${cross}/peer.go)
set(scripted node ruby perl php)
foreach(language IN LISTS scripted)
  spry_add_peer(cross ${cross}/cross.thrift ${language})
endforeach()
list(TRANSFORM scripted PREPEND ${bin}/cross-)
add_custom_target(cross-peers DEPENDS ${bin}/cross-cpp ${bin}/cross-java ${bin}/cross-go ${scripted})
add_dependencies(cross-peers cross-spry cross-python-stubs)

if(SPRY_SANITIZE) # interop-matrix shows the sanitizers the same code.
  set_target_properties(cross-spry PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  spry_add_test(interop-cross ${bin}/cross-test)
endif()
