option(SPRY_LIBFUZZER "Link the fuzz targets to libFuzzer, as ./dev fuzz does" OFF)

set(fuzz ${CMAKE_CURRENT_LIST_DIR})
set(seeds ${PROJECT_BINARY_DIR}/fuzz-seeds)
file(GLOB_RECURSE cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/idl/*.thrift)
add_custom_command(OUTPUT ${seeds}/written
  COMMAND ${SPRY_PYTHON} ${PROJECT_SOURCE_DIR}/tests/wire/samples.py ${seeds}-samples
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/wire
          ${SPRY_PYTHON} -B ${fuzz}/seeds.py ${seeds}-samples ${seeds}
  DEPENDS ${PROJECT_SOURCE_DIR}/tests/wire/samples.py ${fuzz}/seeds.py ${cases}
  COMMENT "Writing the seeds of the fuzz targets" VERBATIM)
add_custom_target(fuzz-seeds DEPENDS ${seeds}/written)

foreach(driver libfuzzer replay)
  add_library(fuzz-${driver} OBJECT ${fuzz}/${driver}.c)
  target_link_libraries(fuzz-${driver} PRIVATE test-support)
endforeach()

# Builds fuzz_NAME.c as fuzz-NAME, linked to any further arguments: a fuzzer, or else a test that replays its inputs.
function(spry_add_fuzzer NAME)
  add_executable(fuzz-${NAME} ${fuzz}/fuzz_${NAME}.c)
  set_target_properties(fuzz-${NAME} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(fuzz-${NAME} PRIVATE ${ARGN} test-support)
  add_dependencies(fuzz-${NAME} fuzz-seeds)
  if(SPRY_LIBFUZZER)
    target_link_libraries(fuzz-${NAME} PRIVATE fuzz-libfuzzer -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz-${NAME} PRIVATE fuzz-replay)
    file(GLOB findings CONFIGURE_DEPENDS ${fuzz}/findings/${NAME})
    spry_add_test(fuzz-${NAME} fuzz-${NAME} ${seeds}/${NAME} ${findings})
  endif()
endfunction()

spry_add_fuzzer(framing)
spry_add_fuzzer(protocol wire-support)
spry_add_fuzzer(idl spry-idl)
target_link_options(fuzz-idl PRIVATE LINKER:--wrap=stat,--wrap=g_file_test,--wrap=g_file_get_contents)
spry_add_fuzzer(client probe-stubs)
spry_add_fuzzer(socks)
spry_add_fuzzer(sasl)
target_link_options(fuzz-sasl PRIVATE LINKER:--wrap=spry_errand_start,--wrap=spry_errand_cancel)
spry_add_fuzzer(zlib)
spry_add_fuzzer(cglib test-shop)

if(NOT SPRY_SANITIZE) # A sanitizer cannot work under the memory cap.
  spry_add_suites(fuzz test-shop)
  spry_generate(fuzz-memory ${fuzz}/sink.thrift)
endif()
