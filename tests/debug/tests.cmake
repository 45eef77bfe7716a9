spry_add_suites(debug test-probe)
