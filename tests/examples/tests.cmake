add_executable(pending-at-exit tests/examples/pending_at_exit.c)
set_target_properties(pending-at-exit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(pending-at-exit PRIVATE probe-stubs)

spry_add_test(examples-demo examples/demo.sh ${PROJECT_BINARY_DIR}/bin)
spry_add_test(examples-programs ${SPRY_PYTHON} tests/examples/test_programs.py)

foreach(name peak-hour dead-cache)
  if(TARGET incident-${name} AND NOT SPRY_SANITIZE)
    get_target_property(sources incident-${name} SOURCES)
    get_target_property(libraries incident-${name} LINK_LIBRARIES)
    list(TRANSFORM sources PREPEND examples/incidents/)
    add_executable(ideal-${name} ${sources} tests/examples/on_ideal_clock.c)
    target_link_libraries(ideal-${name} PRIVATE ${libraries} test-support)
  endif()
endforeach()
spry_add_test(examples-peak-hour ${SPRY_PYTHON} tests/examples/test_incidents.py ${PROJECT_BINARY_DIR}/bin PeakHour)
spry_add_test(examples-dead-cache ${SPRY_PYTHON} tests/examples/test_incidents.py ${PROJECT_BINARY_DIR}/bin DeadCache)

find_program(SPRY_THRIFT thrift REQUIRED)
add_custom_command(OUTPUT python/hive/Hive.py DEPENDS ${PROJECT_SOURCE_DIR}/examples/hive/hive.thrift
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} --gen py -out python ${PROJECT_SOURCE_DIR}/examples/hive/hive.thrift VERBATIM)
add_custom_target(hive-apache ALL DEPENDS python/hive/Hive.py)
spry_add_test(examples-hive ${SPRY_PYTHON} tests/examples/test_hive.py)

spry_add_test(examples-gateway ${SPRY_PYTHON} tests/examples/test_gateway.py)
