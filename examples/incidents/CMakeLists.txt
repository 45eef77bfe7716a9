add_library(incident-shop STATIC callers.c)
spry_generate(incident-shop shop.thrift)

add_executable(incident-peak-hour peak_hour.c)
target_link_libraries(incident-peak-hour PRIVATE incident-shop)

# Nothing else needs hiredis, so the build goes on without it. Only this example's test then fails.
pkg_check_modules(HIREDIS QUIET IMPORTED_TARGET GLOBAL hiredis)
if(HIREDIS_FOUND)
  add_executable(incident-dead-cache dead_cache.c redis.c)
  target_link_libraries(incident-dead-cache PRIVATE incident-shop PkgConfig::HIREDIS)
endif()
