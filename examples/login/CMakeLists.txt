add_library(board STATIC)
spry_generate(board board.thrift)

add_executable(board-server server.c)
target_link_libraries(board-server PRIVATE board)
add_executable(board-client client.c)
target_link_libraries(board-client PRIVATE board)
