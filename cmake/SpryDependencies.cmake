# Every library that spry links. The build, the pkg-config files, the CMake package and the .deb all follow this table.
# A row has a group, Debian's package, and a pkg-config module or else -lNAME. The groups:
#   public   libspry's, which its headers use too     cglib  libspry-cglib's
#   private  libspry's                                cli    the `spry` command's
set(SPRY_DEPENDENCIES
  "public   libglib2.0-dev        glib-2.0>=2.68"
  "private  libevent-dev          libevent_core>=2.1"
  "private  libssl-dev            openssl>=3.0"
  "private  zlib1g-dev            zlib"
  "private  libhttp-parser-dev    -lhttp_parser"
  "cglib    libthrift-c-glib-dev  thrift_c_glib"
  "cli      libjansson-dev        jansson"
)

# Sets GROUP_packages, GROUP_modules and GROUP_flags from the group's rows.
function(_spry_list_dependencies GROUP)
  set(packages "")
  set(modules "")
  set(flags "")
  foreach(row IN LISTS SPRY_DEPENDENCIES)
    if(row MATCHES "^${GROUP} +([^ ]+) +((-l)?.+)$")
      list(APPEND packages ${CMAKE_MATCH_1})
      if(CMAKE_MATCH_3)
        list(APPEND flags ${CMAKE_MATCH_2})
      else()
        list(APPEND modules ${CMAKE_MATCH_2})
      endif()
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  foreach(column packages modules flags)
    set(${GROUP}_${column} "${${column}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Defines the target spry::needs-GROUP and empties PROBLEM, or says in PROBLEM what to install. Needs FindPkgConfig.
# Every cache entry starts with SPRY_, since the project around it may look for the same libraries in its own way.
function(_spry_find_dependencies GROUP PROBLEM)
  set(${PROBLEM} "" PARENT_SCOPE)
  if(TARGET spry::needs-${GROUP})
    return()
  endif()
  _spry_list_dependencies(${GROUP})
  set(missing "")
  set(libraries "")
  set(includes "")
  foreach(item IN LISTS ${GROUP}_modules ${GROUP}_flags)
    string(REGEX REPLACE "^-l|>=.*" "" name ${item})
    string(MAKE_C_IDENTIFIER SPRY_${name} id)
    string(TOUPPER ${id} id)
    if(item MATCHES "^-l")
      find_library(${id}_LIBRARY ${name})
      find_path(${id}_INCLUDE_DIR ${name}.h)
      mark_as_advanced(${id}_LIBRARY ${id}_INCLUDE_DIR)
      if(NOT ${id}_LIBRARY)
        list(APPEND missing ${name})
      endif()
      list(APPEND libraries ${${id}_LIBRARY})
      if(${id}_INCLUDE_DIR) # Not every library has a header of its name.
        list(APPEND includes ${${id}_INCLUDE_DIR})
      endif()
    else()
      pkg_check_modules(${id} QUIET IMPORTED_TARGET GLOBAL ${item})
      if(NOT ${id}_FOUND)
        list(APPEND missing ${item})
      endif()
      list(APPEND libraries PkgConfig::${id})
    endif()
  endforeach()

  if(missing)
    list(JOIN missing ", " missing)
    list(JOIN ${GROUP}_packages " " packages)
    set(${PROBLEM} "spry cannot find ${missing}. On Debian: apt-get install ${packages}" PARENT_SCOPE)
  else()
    add_library(spry::needs-${GROUP} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(spry::needs-${GROUP} INTERFACE ${libraries})
    target_include_directories(spry::needs-${GROUP} INTERFACE ${includes})
  endif()
endfunction()
