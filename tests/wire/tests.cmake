set(samples ${PROJECT_BINARY_DIR}/wire-samples)
add_custom_command(OUTPUT ${samples}/empty.binary
  COMMAND ${SPRY_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/samples.py ${samples}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/samples.py
  COMMENT "Writing samples with Apache's Python library" VERBATIM)

add_library(wire-support STATIC tests/wire/bytes.c tests/wire/paths.c tests/wire/values.c ${samples}/empty.binary)
target_compile_definitions(wire-support PRIVATE SAMPLES="${samples}" SPRY_COMPILE_CODECS=1)
target_link_libraries(wire-support PUBLIC test-support)
spry_generate(wire-support ${CMAKE_CURRENT_LIST_DIR}/shapes.thrift ${CMAKE_CURRENT_LIST_DIR}/older.thrift)
spry_add_suites(wire wire-support)
spry_generate(wire-walks ${CMAKE_CURRENT_LIST_DIR}/unordered.thrift)
