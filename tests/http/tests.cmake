add_executable(http-peer ${CMAKE_CURRENT_LIST_DIR}/peer.c)
target_link_libraries(http-peer PRIVATE probe-stubs)

set(jars thrift slf4j-nop httpclient httpcore commons-logging commons-codec)
list(TRANSFORM jars REPLACE ".+" "/usr/share/java/\\0.jar")
list(JOIN jars : jars)
set(classes ${PROJECT_BINARY_DIR}/http-java)
add_custom_command(OUTPUT ${classes}/HttpPeer.class DEPENDS ${CMAKE_CURRENT_LIST_DIR}/HttpPeer.java
  COMMAND javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path -Werror -encoding UTF-8 -cp ${jars} -d ${classes}
          ${CMAKE_CURRENT_LIST_DIR}/HttpPeer.java VERBATIM)
add_custom_target(http-java-peer ALL DEPENDS ${classes}/HttpPeer.class)

spry_add_test(http-peers ${SPRY_PYTHON} tests/http/test_peers.py ${classes}:${jars})
