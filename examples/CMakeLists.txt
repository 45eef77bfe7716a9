add_library(store-stubs STATIC)
spry_generate(store-stubs store/store.thrift)
add_executable(demo-server store/server.c)
target_link_libraries(demo-server PRIVATE store-stubs)
add_executable(demo-client store/client.c)
target_link_libraries(demo-client PRIVATE store-stubs)

add_library(probe-stubs STATIC)
spry_generate(probe-stubs probe/probe.thrift)
add_executable(probe-server probe/main.c probe/native.c)
target_link_libraries(probe-server PRIVATE probe-stubs)

add_subdirectory(tutorial)
