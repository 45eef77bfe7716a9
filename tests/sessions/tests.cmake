add_library(test-table STATIC tests/sessions/table_server.c)
spry_generate(test-table tests/sessions/table.thrift)
target_link_libraries(test-table PUBLIC test-probe)

spry_add_suites(sessions test-table with-certificates)
