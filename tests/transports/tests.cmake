set(certificates ${PROJECT_BINARY_DIR}/certificates)
add_custom_command(OUTPUT ${certificates}/ca.pem DEPENDS tests/support/certificates.py
  COMMAND ${SPRY_PYTHON} ${PROJECT_SOURCE_DIR}/tests/support/certificates.py ${certificates} VERBATIM)
add_custom_target(test-certificates DEPENDS ${certificates}/ca.pem)
add_library(with-certificates INTERFACE)
add_dependencies(with-certificates test-certificates)
target_compile_definitions(with-certificates INTERFACE CERTIFICATES="${certificates}/")

spry_add_suites(transports test-probe net-stepper with-certificates)
target_link_options(transports-names PRIVATE -Wl,--wrap=getaddrinfo)

foreach(topic browsers descriptors http http_drain limits listeners pause theader tls_server zlib_stream)
  string(REPLACE _ - name transports-${topic})
  spry_add_test(${name} ${SPRY_PYTHON} tests/transports/test_${topic}.py)
endforeach()
