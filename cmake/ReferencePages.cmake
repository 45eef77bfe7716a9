# A script that the build runs: -DFROM=DIR -DTO=DIR copies the man pages to install from those that Doxygen wrote.
#
# All packages share one folder of man pages, so every name must begin with spry. Doxygen also writes a page for each
# field and folder, such as size.3, and those are left out. A header's page, such as error.h.3, becomes spry_error.h.3.
cmake_minimum_required(VERSION 3.22)

file(GLOB pages RELATIVE ${FROM} ${FROM}/*.3)
foreach(page IN LISTS pages)
  file(READ ${FROM}/${page} text)
  if(page MATCHES "^(.*\\.h)\\.3$")
    string(REPLACE ".SH SYNOPSIS\n" ".SH SYNOPSIS\n#include <spry/${CMAKE_MATCH_1}>\n" text "${text}")
    if(NOT page STREQUAL "spry.h.3")
      set(page spry_${page})
    endif()
  endif()
  if(page MATCHES "^(spry|Spry|SPRY)")
    # A function's page is one line that includes its header's.
    string(REGEX REPLACE "^\\.so man3/([a-z_]+\\.h\\.3)" ".so man3/spry_\\1" text "${text}")
    file(WRITE ${TO}/${page} "${text}")
  endif()
endforeach()
