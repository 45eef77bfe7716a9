add_library(stock-store STATIC handler.c)
spry_generate(stock-store ../store/store.thrift CGLIB)

add_executable(stock-server server.c)
target_link_libraries(stock-server PRIVATE stock-store)
add_executable(stock-client client.c)
target_link_libraries(stock-client PRIVATE stock-store)
