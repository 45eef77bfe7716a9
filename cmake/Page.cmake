# Puts the files of the admin endpoint's page into one, and compiles it into libspry as the string spry_admin_page.

function(spry_read_page_files INTO)
  set(all "")
  foreach(name ${ARGN})
    set(path ${PROJECT_SOURCE_DIR}/server/admin/page/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND all "${text}\n")
  endforeach()
  set(${INTO} "${all}" PARENT_SCOPE)
endfunction()

function(spry_add_page)
  spry_read_page_files(page page.html)
  spry_read_page_files(style page.css)
  spry_read_page_files(script figures.js writing.js charts.js tables.js polling.js)
  string(CONFIGURE "${page}" page @ONLY)
  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/admin_page.c
    CONTENT "/* Made from server/admin/page/. */\nconst char spry_admin_page[] = {\n@bytes@0 };\n" @ONLY)
  target_sources(spry PRIVATE ${PROJECT_BINARY_DIR}/admin_page.c)
endfunction()

spry_add_page()
