add_library(gateway-service STATIC gateway.c)
spry_generate(gateway-service market.thrift)
add_executable(gateway main.c)
target_link_libraries(gateway PRIVATE gateway-service)
add_executable(gateway-test test.c)
target_link_libraries(gateway-test PRIVATE gateway-service)

add_executable(gateway-backend backend.c)
spry_generate(gateway-backend market_next.thrift)
