add_library(calculator STATIC)
spry_generate(calculator calculator.thrift)

add_executable(calculator-server server.c)
target_link_libraries(calculator-server PRIVATE calculator)
add_executable(calculator-client client.c)
target_link_libraries(calculator-client PRIVATE calculator)
