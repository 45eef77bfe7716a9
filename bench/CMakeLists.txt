add_executable(bench-overload overload.c)
target_link_libraries(bench-overload PRIVATE probe-stubs)
