if(SPRY_INSTALL AND NOT SPRY_SANITIZE)
  spry_add_test(api-released ${SPRY_PYTHON} tests/api/test_released.py)
endif()
