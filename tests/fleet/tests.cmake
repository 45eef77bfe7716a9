add_executable(fleet-ledger tests/fleet/ledger.c)
spry_generate(fleet-ledger tests/fleet/ledger.thrift)
spry_add_test(fleet-processes ${SPRY_PYTHON} tests/fleet/test_processes.py)
