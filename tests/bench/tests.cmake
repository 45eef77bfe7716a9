spry_add_test(bench-driver ${SPRY_PYTHON} tests/bench/test_driver.py)
