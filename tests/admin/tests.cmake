spry_add_suites(admin test-probe pool-support)

add_executable(oddly-named-server tests/admin/oddly_named.c)
target_link_libraries(oddly-named-server PRIVATE probe-stubs)
add_executable(two-servers tests/admin/two_servers.c)
target_link_libraries(two-servers PRIVATE probe-stubs)

spry_add_test(admin-endpoint ${SPRY_PYTHON} tests/admin/test_endpoint.py)
if(NOT SPRY_SANITIZE)
  spry_add_test(admin-page ${SPRY_PYTHON} tests/admin/test_page.py)
endif()
