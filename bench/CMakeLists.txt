# spry's side of the benchmarks. The target `bench` adds Apache's side, which no other build needs.
add_custom_target(bench)
foreach(name IN ITEMS client codec epoll_echo fleet load overload pool)
  string(REPLACE _ - program bench-${name})
  add_executable(${program} ${name}.c)
  target_link_libraries(${program} PRIVATE probe-stubs)
  add_dependencies(bench ${program})
endforeach()
target_sources(bench-load PRIVATE open_loop.c)

add_library(bench-locks MODULE locks.c)
set_target_properties(bench-locks PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(bench-locks PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(bench bench-locks)

foreach(program IN ITEMS bench-shapes bench-shapes-tables)
  add_executable(${program} shapes.c)
  spry_generate(${program} shapes.thrift)
  add_dependencies(bench ${program})
endforeach()
target_compile_definitions(bench-shapes-tables PRIVATE SPRY_COMPILE_CODECS=0)

if(NOT SPRY_BUILD_CGLIB)
  return()
endif()

add_executable(bench-apache-cglib EXCLUDE_FROM_ALL apache_cglib.c)
target_link_libraries(bench-apache-cglib PRIVATE probe-stock-stubs)

# A command of its own, so that configuring spry takes no C++ compiler.
set(idl ${PROJECT_SOURCE_DIR}/examples/probe/probe.thrift)
set(peer ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench-apache-cpp)
add_custom_command(OUTPUT gen-cpp/Probe.h DEPENDS ${idl} VERBATIM
  COMMAND ${SPRY_THRIFT} --gen cpp:templates,moveable_types,no_skeleton ${idl})
add_custom_target(bench-cpp-stubs DEPENDS gen-cpp/Probe.h) # The linter needs them.
add_custom_command(OUTPUT ${peer} DEPENDS apache.cpp measure.h gen-cpp/Probe.h VERBATIM
  COMMAND c++ -std=c++17 -O2 -DNDEBUG -isystem gen-cpp ${CMAKE_CURRENT_SOURCE_DIR}/apache.cpp gen-cpp/Probe.cpp
          gen-cpp/probe_types.cpp -lthrift -lthriftnb -levent -pthread -o ${peer})
add_custom_target(bench-cpp DEPENDS ${peer})
add_dependencies(bench-cpp bench-cpp-stubs)
add_dependencies(bench bench-cpp bench-apache-cglib probe-server)
