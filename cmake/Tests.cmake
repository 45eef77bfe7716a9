# The tests. Each folder of tests/ lists its own in a tests.cmake.

pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
set(SPRY_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has Apache's thrift module")

spry_sources(sources tests/support)
add_library(test-support STATIC ${sources})
target_include_directories(test-support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test-support PUBLIC spry PkgConfig::CHECK spry::needs-private)
# For tests/support/ideal_clock.c.
foreach(function clock_gettime g_get_monotonic_time g_usleep pthread_cond_clockwait sched_yield sem_clockwait)
  target_link_options(test-support INTERFACE LINKER:--wrap=${function},--undefined=__wrap_${function})
endforeach()

# Linking a hundred programs with gold takes a third of the time.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=gold SPRY_HAS_GOLD)
if(SPRY_HAS_GOLD AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  target_link_options(test-support INTERFACE -fuse-ld=gold)
endif()

# These start first, so that the run does not end with one of them alone.
set(slow_tests faults-system package-ways interop-matrix examples-peak-hour fleet-processes transports-tls-server
               idl-cases server-limits admin-diagnosis admin-page server-oneways fleet-apache faults-stops
               transports-pause transports-http-drain transports-descriptors)

# A sanitizer would learn nothing from these: they run no code of spry's, or show its users what other tests exercise.
set(plain_tests "^(dev-|docs-|examples-(demo|peak-hour|dead-cache)$|pool-example$|cli-(cmake|tutorial)$)")
set(threadless_tests "^(wire-|client-policy_|pool-shares$|server-policies$|idl-(apache|cases|cglib|errors|helpers|limits|names|tables|values)$|cli-(check|gen)$|fuzz-(framing|protocol|idl|socks)$)")

# Registers a command as the test NAME. G_SLICE lets the sanitizers see GLib's allocations. Without TZ, libc
# frees a string at each reading of the date, under a lock that ThreadSanitizer cannot see.
function(spry_add_test NAME)
  if((SPRY_SANITIZE AND NAME MATCHES "${plain_tests}")
     OR (SPRY_SANITIZE STREQUAL "thread" AND NAME MATCHES "${threadless_tests}"))
    if(TARGET ${NAME})
      set_target_properties(${NAME} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    return()
  endif()
  add_test(NAME ${NAME} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${NAME} PROPERTIES TIMEOUT 500 ENVIRONMENT
    "G_SLICE=always-malloc;TZ=UTC;TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0;PYTHONDONTWRITEBYTECODE=1;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_BINARY_DIR}/python;SPRY_BIN=${PROJECT_BINARY_DIR}/bin;SPRY_SANITIZE=${SPRY_SANITIZE}")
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
