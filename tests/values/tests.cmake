spry_add_suites(values wire-support)
spry_generate(values-growing ${CMAKE_CURRENT_LIST_DIR}/growing.thrift)
spry_generate(values-unknown ${CMAKE_CURRENT_LIST_DIR}/dropping.thrift DROP_UNKNOWN_FIELDS)
