spry_add_test(cli-gen ${SPRY_PYTHON} tests/cli/test_gen.py)
spry_add_test(cli-check ${SPRY_PYTHON} tests/cli/test_check.py)
spry_add_test(cli-cmake ${SPRY_PYTHON} tests/cli/test_cmake.py ${CMAKE_COMMAND} ${CMAKE_GENERATOR})

add_executable(family-server tests/cli/family.c)
spry_generate(family-server tests/cli/family.thrift)
add_executable(negative-server tests/cli/negative.c)
spry_generate(negative-server tests/cli/negative.thrift ALLOW_NEG_KEYS)

find_program(SPRY_THRIFT thrift REQUIRED)
set(here ${CMAKE_CURRENT_LIST_DIR})
add_custom_command(OUTPUT python/family/Family.py python/reflection/SpryReflection.py
  DEPENDS ${here}/family.thrift ${here}/kinds.thrift ${here}/reflection.thrift
  COMMAND ${CMAKE_COMMAND} -E make_directory python
  COMMAND ${SPRY_THRIFT} -r --gen py -out python ${here}/family.thrift
  COMMAND ${SPRY_THRIFT} --gen py -out python ${here}/reflection.thrift VERBATIM)
add_custom_target(cli-apache ALL DEPENDS python/family/Family.py)

foreach(topic call session json peers reflection bench tutorial files)
  spry_add_test(cli-${topic} ${SPRY_PYTHON} tests/cli/test_${topic}.py)
endforeach()
