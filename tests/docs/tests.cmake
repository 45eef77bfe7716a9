spry_add_test(docs-pages ${SPRY_PYTHON} tests/docs/check_docs.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
spry_add_test(docs-checker ${SPRY_PYTHON} tests/docs/test_check_docs.py)

add_executable(print-defaults tests/docs/print_defaults.c)
target_link_libraries(print-defaults PRIVATE test-support)
spry_add_test(docs-defaults ${SPRY_PYTHON} tests/docs/test_defaults.py)
