spry_add_suites(base)
