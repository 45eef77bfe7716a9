find_program(SPRY_APACHE_THRIFT thrift REQUIRED)
set(probe_idl ${PROJECT_SOURCE_DIR}/examples/probe/probe.thrift)
add_custom_command(OUTPUT python/probe/Probe.py DEPENDS ${probe_idl}
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_APACHE_THRIFT} --gen py -out python ${probe_idl})
add_custom_target(probe-python ALL DEPENDS python/probe/Probe.py)

spry_add_suites(interop test-probe)
target_compile_definitions(interop-python_server PRIVATE SPRY_PYTHON="${SPRY_PYTHON}")
spry_add_test(interop-python_client ${SPRY_PYTHON} tests/interop/test_python_client.py)
