add_library(test-accounts-stock STATIC tests/soak/stock.c)
target_link_libraries(test-accounts-stock PRIVATE probe-stock-stubs test-support)
add_library(test-accounts STATIC tests/soak/accounts.c)
target_link_libraries(test-accounts PUBLIC test-probe PRIVATE test-accounts-stock)

spry_add_suites(soak test-accounts with-certificates)
# glibc counts each thread's cache of freed memory as in use, which would look like a leak.
set_property(TEST soak-everything APPEND PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
