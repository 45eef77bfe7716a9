# A script that the build runs, on the SPRY_PRIVATE marks of the internal headers.
#
#   -DMAP=FILE -DVERSION=X.Y.Z  Writes libspry's version script. What is visible but not so marked is public.
#   -DOBJECTS=LIST -DNM=PATH    Fails if libspry-cglib's objects use a symbol that libspry would not export.
cmake_minimum_required(VERSION 3.22)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

# Sets OUT to the names in the declarations that start with MARK, in the headers that match the further arguments.
function(list_marked OUT MARK)
  set(names "")
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB_RECURSE headers ${ARGN})
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\n${MARK}[ \n][^(;]*" declarations "${text}")
    string(REGEX MATCHALL "spry_[a-z0-9_]+" found "${declarations}")
    list(APPEND names ${found})
  endforeach()
  set(${OUT} ${names} PARENT_SCOPE)
endfunction()

function(list_symbols OUT KIND)
  execute_process(COMMAND ${NM} --extern-only ${KIND} ${OBJECTS} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " spry_[a-z0-9_]+\n" names "${text}")
  list(TRANSFORM names STRIP)
  list(REMOVE_DUPLICATES names)
  set(${OUT} ${names} PARENT_SCOPE)
endfunction()

list_marked(private SPRY_PRIVATE base/*.h pool/*.h wire/*.h net/*.h server/*.h client/*.h)

if(MAP)
  string(REGEX MATCH "^[0-9]+" major ${VERSION})
  list(JOIN private ";\n    " private)
  file(WRITE ${MAP} "SPRY_${major} { global: spry_*; local: *; };\nSPRY_PRIVATE_${VERSION} {\n    ${private};\n};\n")
else()
  list_marked(public SPRY_API include/spry/*.h)
  list_symbols(used --undefined-only)
  list_symbols(own --defined-only)
  list(REMOVE_ITEM used ${own} ${public} ${private})
  if(used)
    list(JOIN used ", " used)
    message(FATAL_ERROR "cglib/ uses ${used}, which libspry does not export. "
                        "Start each one's declaration, in its header, with SPRY_PRIVATE from base/private.h")
  endif()
endif()
