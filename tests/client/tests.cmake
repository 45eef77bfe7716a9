spry_add_suites(client test-probe with-certificates)
