spry_add_suites(login with-certificates)
foreach(suite options sasl without)
  target_link_libraries(login-${suite} PRIVATE test-probe)
endforeach()
target_sources(login-stock PRIVATE tests/probe/peer.c)
target_link_libraries(login-stock PRIVATE probe-stock-stubs)
target_sources(login-without PRIVATE net/login/digest.c net/login/kerberos.c)
target_compile_options(login-without PRIVATE -USPRY_HAS_CYRUS -USPRY_HAS_GSSAPI)

spry_add_test(login-programs ${SPRY_PYTHON} tests/login/test_programs.py)
if(NOT SPRY_SANITIZE) # The test above runs the same code of spry's.
  spry_add_test(login-java ${SPRY_PYTHON} tests/login/test_java.py)
endif()
set_property(TEST login-sasl login-programs APPEND PROPERTY ENVIRONMENT
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_LIST_DIR}/cyrus.supp:print_suppressions=0)
