# Compiles the admin endpoint's page into libspry, as the string spry_admin_page.

set(page ${PROJECT_SOURCE_DIR}/server/admin/page.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/admin_page.c
  CONTENT "/* Made from server/admin/page.html. */\nconst char spry_admin_page[] = {\n@bytes@0 };\n" @ONLY)
target_sources(spry PRIVATE ${PROJECT_BINARY_DIR}/admin_page.c)
