add_library(pool-support STATIC ${CMAKE_CURRENT_LIST_DIR}/support.c)
target_link_libraries(pool-support PUBLIC test-support)
spry_add_suites(pool pool-support)
spry_add_test(pool-example ${SPRY_PYTHON} tests/pool/test_example.py)
