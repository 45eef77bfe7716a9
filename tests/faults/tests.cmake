add_library(test-faults OBJECT tests/faults/inject.c tests/faults/scenario.c)
target_link_libraries(test-faults PUBLIC test-accounts with-certificates)
foreach(function accept4 connect eventfd malloc pthread_create recv send sendmsg socket spry_block_new)
  target_link_options(test-faults INTERFACE LINKER:--wrap=${function})
endforeach()

spry_add_suites(faults test-faults)
