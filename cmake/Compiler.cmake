# The IDL compiler, and the `spry` command that runs it.

spry_sources(sources idl)
add_library(spry-idl STATIC ${sources})
target_include_directories(spry-idl PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(spry-idl PUBLIC spry::needs-public)

spry_sources(sources cli)
add_executable(spry-cli ${sources})
add_executable(spry::cli ALIAS spry-cli)
set_target_properties(spry-cli PROPERTIES OUTPUT_NAME spry)
target_link_libraries(spry-cli PRIVATE spry-idl spry spry::needs-private spry::needs-cli)
