spry_add_test(docs-pages ${SPRY_PYTHON} tests/docs/check_docs.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
spry_add_test(docs-checker ${SPRY_PYTHON} tests/docs/test_check_docs.py)
