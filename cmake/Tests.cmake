# The tests. Each folder of tests/ lists its own in a tests.cmake.

pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
set(SPRY_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has Apache's thrift module")

spry_sources(sources tests/support)
add_library(test-support STATIC ${sources})
target_include_directories(test-support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test-support PUBLIC spry PkgConfig::CHECK spry::needs-private)

set(slow_tests package-ways interop-matrix faults-system examples-peak-hour idl-cases server-limits) # They start first.

# Registers a command as the test NAME. G_SLICE lets the sanitizers see GLib's allocations. Without TZ, libc
# frees a string at each reading of the date, under a lock that ThreadSanitizer cannot see.
function(spry_add_test NAME)
  add_test(NAME ${NAME} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${NAME} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "G_SLICE=always-malloc;TZ=UTC;TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0;PYTHONDONTWRITEBYTECODE=1;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_BINARY_DIR}/python;SPRY_BIN=${PROJECT_BINARY_DIR}/bin")
  if(NAME IN_LIST slow_tests)
    set_tests_properties(${NAME} PROPERTIES COST 100)
  endif()
endfunction()

# Builds each tests/FOLDER/test_NAME.c as the Check program FOLDER-NAME, linked to any further arguments.
function(spry_add_suites FOLDER)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${FOLDER}/test_*.c)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "${FOLDER}-\\1" name ${source})
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${name} PRIVATE ${ARGN} test-support)
    spry_add_test(${name} ${name})
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/*/tests.cmake)
foreach(list IN LISTS lists)
  include(${list})
endforeach()
