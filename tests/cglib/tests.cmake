add_library(test-shop STATIC tests/cglib/shop_handler.c tests/cglib/depot_handler.c)
spry_generate(test-shop tests/cglib/shop.thrift tests/cglib/depot.thrift CGLIB)
target_link_libraries(test-shop PUBLIC test-probe)

spry_add_suites(cglib test-shop)

add_executable(cglib-before tests/cglib/before.c)
set_target_properties(cglib-before PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(cglib-before PRIVATE stock-store test-support)
spry_add_test(cglib-before cglib-before)
