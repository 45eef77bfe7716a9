add_executable(calculator-daemon main.c)
target_link_libraries(calculator-daemon PRIVATE calculator)
