if(SPRY_INSTALL AND NOT SPRY_SANITIZE)
  foreach(name contents ways)
    spry_add_test(package-${name} ${CMAKE_COMMAND} -E env SPRY_CMAKE=${CMAKE_COMMAND} SPRY_LIBDIR=${CMAKE_INSTALL_LIBDIR}
                  ${SPRY_PYTHON} tests/package/test_${name}.py)
  endforeach()
endif()
