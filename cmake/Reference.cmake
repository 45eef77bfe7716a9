# The API reference, which Doxygen makes from the public headers: web pages, and a man page for each name.

# The headers' comments refer to this page.
install(FILES docs/defaults.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

find_package(Doxygen QUIET)
if(NOT DOXYGEN_FOUND)
  message(STATUS "Doxygen is missing, so the API reference is left out")
  return()
endif()

set(reference ${PROJECT_BINARY_DIR}/reference)
set(inputs ${public_headers})
list(FILTER inputs EXCLUDE REGEX "/(codec|literal|stub|table)\\.h$") # These serve generated code and macros.
list(TRANSFORM inputs REPLACE ".*/" include/spry/)
list(JOIN inputs " " inputs)
if(SPRY_WERROR)
  set(warn_as_error FAIL_ON_WARNINGS)
else()
  set(warn_as_error NO)
endif()
configure_file(docs/Doxyfile.in ${staging}/Doxyfile @ONLY)

add_custom_command(OUTPUT ${reference}/man3/spry.h.3 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM
  DEPENDS ${staging}/Doxyfile ${public_headers} docs/api.md cmake/ReferencePages.cmake
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${reference}
  COMMAND Doxygen::doxygen ${staging}/Doxyfile
  COMMAND ${CMAKE_COMMAND} -DFROM=${reference}/man/man3 -DTO=${reference}/man3 -P cmake/ReferencePages.cmake)
add_custom_target(spry-reference ALL DEPENDS ${reference}/man3/spry.h.3)

install(DIRECTORY ${reference}/html DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${reference}/man3 DESTINATION ${CMAKE_INSTALL_MANDIR})
