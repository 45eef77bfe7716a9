spry_add_suites(operate test-shop)

add_executable(operated-server tests/operate/operated.c)
target_link_libraries(operated-server PRIVATE probe-stubs with-certificates)

spry_add_test(operate-access-log ${SPRY_PYTHON} tests/operate/test_access_log.py)
spry_add_test(operate-settings ${SPRY_PYTHON} tests/operate/test_settings.py)
