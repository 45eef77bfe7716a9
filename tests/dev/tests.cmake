spry_add_test(dev-script ${SPRY_PYTHON} tests/dev/test_dev.py)
spry_add_test(dev-layering ${SPRY_PYTHON} tests/dev/test_layering.py)
