spry_sources(sources tests/probe)
add_library(test-probe STATIC ${sources})
target_link_libraries(test-probe PUBLIC probe-stubs test-support)
