add_library(net-stepper STATIC tests/net/stepper.c)
target_link_libraries(net-stepper PUBLIC test-support)
spry_add_suites(net net-stepper)
