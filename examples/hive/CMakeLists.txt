add_executable(hive-query query.c rows.c)
spry_generate(hive-query hive.thrift)
