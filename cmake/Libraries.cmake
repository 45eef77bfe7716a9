# The forms of the libraries. Each source is compiled once, for the archives `spry` and `spry-cglib`, whose internals
# stay open to the tests. The shared and static libraries that users get, in lib/, are made of the same objects.

if(PROJECT_IS_TOP_LEVEL OR NOT BUILD_SHARED_LIBS OR SPRY_STATIC OR SPRY_BUILD_TESTS OR SPRY_BUILD_EXAMPLES)
  set(links_shared OFF)
else()
  set(links_shared ON)
endif()

file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/spry/*.h)
get_target_property(internal_headers spry SOURCES)
list(TRANSFORM internal_headers REPLACE "[^/]+$" "*.h")
list(REMOVE_DUPLICATES internal_headers)
file(GLOB internal_headers CONFIGURE_DEPENDS ${internal_headers})
set(exports -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_LIST_DIR}/Exports.cmake)
set(export_inputs ${CMAKE_CURRENT_LIST_DIR}/Exports.cmake ${public_headers} ${internal_headers})

function(spry_use_headers TARGET)
  target_include_directories(${TARGET} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${TARGET} PUBLIC c_std_11)
endfunction()

# Makes ARCHIVE-shared, with the symbol versions of the file MAP.
function(spry_add_shared ARCHIVE MAP)
  add_library(${ARCHIVE}-shared SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${ARCHIVE}> ${MAP})
  add_dependencies(${ARCHIVE}-shared ${ARCHIVE})
  spry_use_headers(${ARCHIVE}-shared)
  set_target_properties(${ARCHIVE}-shared PROPERTIES
    OUTPUT_NAME ${ARCHIVE} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE C LINK_DEPENDS ${MAP}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  # Calls between its own functions are direct. dlclose must not unmap code that threads and exit hooks still run.
  target_link_options(${ARCHIVE}-shared PRIVATE LINKER:--version-script=${MAP} LINKER:-Bsymbolic-functions
                      LINKER:--as-needed LINKER:-z,nodelete)
  if(NOT SPRY_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # Their runtimes may come with the program.
    target_link_options(${ARCHIVE}-shared PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# Makes ARCHIVE-static. An archive's members see each other only through global symbols, so they are first joined into
# one object, where the hidden ones can become local.
function(spry_add_static ARCHIVE)
  set(object ${PROJECT_BINARY_DIR}/${ARCHIVE}.o)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
  list(FILTER flags EXCLUDE REGEX "^-fsanitize|coverage") # These would add their runtimes.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    list(APPEND flags -flinker-output=nolto-rel) # objcopy needs machine code.
  endif()
  add_custom_command(OUTPUT ${object} DEPENDS ${ARCHIVE}
    COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib -Wl,--force-group-allocation $<TARGET_OBJECTS:${ARCHIVE}>
            -o ${object}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${ARCHIVE}-static STATIC EXCLUDE_FROM_ALL ${object})
  spry_use_headers(${ARCHIVE}-static)
  set_target_properties(${ARCHIVE}-static PROPERTIES
    OUTPUT_NAME ${ARCHIVE} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE C)
endfunction()

function(spry_add_forms ARCHIVE ALIAS MAP)
  spry_use_headers(${ARCHIVE})
  target_include_directories(${ARCHIVE} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${ARCHIVE} PRIVATE G_LOG_DOMAIN="spry")
  # By default, position-independent code never inlines an exported function, and makes a call to reach a thread-local.
  # dlopen takes initial-exec thread-locals from a small reserve, so they must stay within a few hundred bytes.
  set_target_properties(${ARCHIVE} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${ARCHIVE} PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)

  spry_add_shared(${ARCHIVE} ${MAP})
  spry_add_static(${ARCHIVE})
  if(links_shared)
    add_library(${ALIAS} ALIAS ${ARCHIVE}-shared)
  else()
    add_library(${ALIAS} ALIAS ${ARCHIVE})
  endif()
endfunction()

set(map ${PROJECT_BINARY_DIR}/spry.map)
add_custom_command(OUTPUT ${map} DEPENDS ${export_inputs} COMMAND ${CMAKE_COMMAND} -DMAP=${map} ${exports} VERBATIM)
spry_add_forms(spry spry::spry ${map})
target_link_libraries(spry-shared PUBLIC spry::needs-public Threads::Threads PRIVATE spry::needs-private)
target_link_libraries(spry-static PUBLIC spry::needs-public Threads::Threads PRIVATE spry::needs-private)

if(SPRY_BUILD_CGLIB)
  set(map ${PROJECT_BINARY_DIR}/spry-cglib.map)
  file(CONFIGURE OUTPUT ${map} CONTENT "SPRY_CGLIB_${PROJECT_VERSION_MAJOR} { global: spry_*; local: *; };\n")
  spry_add_forms(spry-cglib spry::cglib ${map})
  target_link_libraries(spry-cglib-shared PUBLIC spry-shared spry::needs-cglib)
  target_link_libraries(spry-cglib-static PUBLIC spry-static spry::needs-cglib)
  # A program's RUNPATH does not serve the needs of its libraries.
  set_property(TARGET spry-cglib-shared APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  add_custom_command(TARGET spry-cglib PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:spry-cglib>" ${exports})
endif()
