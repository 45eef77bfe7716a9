add_library(idl-support STATIC ${CMAKE_CURRENT_LIST_DIR}/support.c)
target_link_libraries(idl-support PUBLIC spry-idl test-support)
spry_add_suites(idl idl-support)

set(cases awkward_values const_values defaults enum_values field_ids include_same_names number_literals
          recursive_types string_literals uuid_type)
list(TRANSFORM cases REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/cases/accept/\\0.thrift")
spry_generate(idl-values ${cases})
spry_generate(idl-stubs ${CMAKE_CURRENT_LIST_DIR}/library.thrift)
spry_generate(idl-tables ${CMAKE_CURRENT_LIST_DIR}/cases/accept/reflection.thrift)
spry_generate(idl-helpers ${CMAKE_CURRENT_LIST_DIR}/library.thrift)
spry_generate(idl-cglib ${CMAKE_CURRENT_LIST_DIR}/cases/stock/HTTPShop.thrift CGLIB)

spry_add_test(idl-cases ${SPRY_PYTHON} tests/idl/test_cases.py)

set(apache ${CMAKE_CURRENT_LIST_DIR}/apache)
add_executable(idl-apache-list ${apache}/list.c)
target_link_libraries(idl-apache-list PRIVATE spry-idl)
add_custom_command(OUTPUT zoo-subjects.c COMMAND idl-apache-list ${apache}/zoo.thrift zoo-subjects.c
                   DEPENDS idl-apache-list ${apache}/zoo.thrift VERBATIM)
add_executable(idl-apache-driver ${apache}/driver.c tests/wire/values.c zoo-subjects.c)
target_include_directories(idl-apache-driver PRIVATE ${PROJECT_SOURCE_DIR})
spry_generate(idl-apache-driver ${apache}/zoo.thrift)
set_target_properties(idl-apache-list idl-apache-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
spry_add_test(idl-apache ${SPRY_PYTHON} ${apache}/compare.py ${apache}/zoo.thrift $<TARGET_FILE:idl-apache-driver> 50)
