spry_add_suites(server test-probe pool-support)
