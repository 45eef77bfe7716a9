spry_add_test(cli-gen ${SPRY_PYTHON} tests/cli/test_gen.py)
spry_add_test(cli-cmake ${SPRY_PYTHON} tests/cli/test_cmake.py ${CMAKE_COMMAND} ${CMAKE_GENERATOR})
