add_executable(fleet-ledger tests/fleet/ledger.c)
spry_generate(fleet-ledger tests/fleet/ledger.thrift)
spry_add_test(fleet-processes ${SPRY_PYTHON} tests/fleet/test_processes.py)

find_program(SPRY_THRIFT thrift REQUIRED)
add_custom_command(OUTPUT python/ledger/Ledger.py DEPENDS ${CMAKE_CURRENT_LIST_DIR}/ledger.thrift
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} --gen py -out python ${CMAKE_CURRENT_LIST_DIR}/ledger.thrift VERBATIM)
add_custom_target(fleet-stubs ALL DEPENDS python/ledger/Ledger.py)
spry_add_test(fleet-apache ${SPRY_PYTHON} tests/fleet/test_apache.py)
