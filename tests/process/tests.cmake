spry_add_suites(process test-probe pool-support)

set(topics daemon log signals)
if(NOT SPRY_SANITIZE) # A sanitizer needs terabytes of address space.
  list(APPEND topics memory)
endif()
foreach(topic IN LISTS topics)
  spry_add_test(process-${topic} ${SPRY_PYTHON} tests/process/test_${topic}.py)
endforeach()
