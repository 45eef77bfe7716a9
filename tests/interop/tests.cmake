find_program(SPRY_THRIFT thrift REQUIRED)
set(SPRY_PEER_DIR ${PROJECT_BINARY_DIR}/peers CACHE PATH "Where the C++ and Java peers are built. Builds may share it")

set(here ${CMAKE_CURRENT_LIST_DIR})
set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(idl ${here}/matrix.thrift ${here}/basics.thrift)

add_custom_command(OUTPUT python/matrix/Matrix.py DEPENDS ${idl}
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} -nowarn -r --gen py -out python ${here}/matrix.thrift VERBATIM)
file(GENERATE OUTPUT ${bin}/interop-python CONTENT "#!/bin/sh\nexec '${SPRY_PYTHON}' '${here}/peer.py' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
foreach(source IN ITEMS peer.cpp Peer.java)
  string(REGEX REPLACE ".*\\." "" language ${source})
  add_custom_command(OUTPUT ${bin}/interop-${language} DEPENDS ${idl} ${here}/${source} ${here}/build_peer.sh
    COMMAND ${here}/build_peer.sh ${language} ${SPRY_THRIFT} ${SPRY_PEER_DIR} ${bin}/interop-${language} VERBATIM)
endforeach()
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
