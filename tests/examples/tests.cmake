add_executable(pending-at-exit tests/examples/pending_at_exit.c)
set_target_properties(pending-at-exit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(pending-at-exit PRIVATE probe-stubs)

spry_add_test(examples-demo examples/demo.sh ${PROJECT_BINARY_DIR}/bin)
spry_add_test(examples-programs ${SPRY_PYTHON} tests/examples/test_programs.py)
spry_add_test(examples-peak-hour ${SPRY_PYTHON} tests/examples/test_incidents.py ${PROJECT_BINARY_DIR}/bin PeakHour)
spry_add_test(examples-dead-cache ${SPRY_PYTHON} tests/examples/test_incidents.py ${PROJECT_BINARY_DIR}/bin DeadCache)
