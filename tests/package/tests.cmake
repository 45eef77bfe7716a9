if(SPRY_INSTALL AND NOT SPRY_SANITIZE)
  foreach(name checkers contents upgrade ways)
    spry_add_test(package-${name} ${CMAKE_COMMAND} -E env SPRY_CMAKE=${CMAKE_COMMAND} SPRY_LIBDIR=${CMAKE_INSTALL_LIBDIR}
                  ${SPRY_PYTHON} tests/package/test_${name}.py)
  endforeach()
  set_tests_properties(package-upgrade PROPERTIES COST 100 SKIP_RETURN_CODE 77)

  # For the warnings and the linter. Its test compiles it again, as a user would.
  add_library(test-careless STATIC tests/package/careless.c)
  spry_generate(test-careless tests/package/careless.thrift)
  target_link_libraries(test-careless PRIVATE spry)
endif()
