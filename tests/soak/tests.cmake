add_library(test-accounts-stock STATIC tests/soak/stock.c)
target_link_libraries(test-accounts-stock PRIVATE probe-stock-stubs test-support)
add_library(test-accounts STATIC tests/soak/accounts.c)
target_link_libraries(test-accounts PUBLIC test-probe PRIVATE test-accounts-stock)

spry_add_suites(soak test-accounts with-certificates)
