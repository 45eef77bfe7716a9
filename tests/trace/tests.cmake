spry_add_suites(trace test-probe)

add_executable(trace-scenes tests/trace/scenes.c)
target_link_libraries(trace-scenes PRIVATE test-probe with-certificates)
spry_add_test(trace-export ${SPRY_PYTHON} tests/trace/test_export.py ${PROJECT_BINARY_DIR}/certificates)
