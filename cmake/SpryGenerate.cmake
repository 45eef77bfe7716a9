# spry_generate(TARGET FILE... [CGLIB] [ALLOW_NEG_KEYS] [DROP_UNKNOWN_FIELDS] [INCLUDE_DIRS DIR...] [PREFIX NAME])
#
# Builds the stubs of the IDL files, and of all that they include, into TARGET, and links it to spry. Call it in the
# folder that defines TARGET, as often as needed. With CGLIB they are Apache's c_glib stubs, and spry's tables for them.
#
# What a file includes is known only once the compiler has been built and run, too late to declare as outputs. So one
# run covers the whole target, and its outputs are a bundle: one source file, and a header that all the others include.
function(spry_generate TARGET)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CGLIB;ALLOW_NEG_KEYS;DROP_UNKNOWN_FIELDS" PREFIX INCLUDE_DIRS)
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "spry_generate(${TARGET}) names no IDL file")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED) # CMake would leave the stubs out without a word.
    message(FATAL_ERROR "spry_generate(${TARGET}) writes C, so add C to the languages, as in project(app C CXX)")
  endif()
  get_target_property(target_dir ${TARGET} SOURCE_DIR)
  if(NOT target_dir STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "Call spry_generate(${TARGET}) in ${target_dir}, which defines the target")
  endif()
  if(arg_CGLIB AND DEFINED arg_PREFIX)
    message(FATAL_ERROR "spry_generate(${TARGET}): PREFIX does not go with CGLIB; use `namespace c_glib`")
  endif()

  # A target can have both kinds of stub, each with its own folder and properties.
  if(arg_CGLIB)
    set(kind SPRY_CGLIB)
    set(dir "${CMAKE_CURRENT_BINARY_DIR}/spry-generated/${TARGET}/cglib")
  else()
    set(kind SPRY_IDL)
    set(dir "${CMAKE_CURRENT_BINARY_DIR}/spry-generated/${TARGET}")
  endif()
  set(files "$<TARGET_PROPERTY:${TARGET},${kind}_FILES>")
  set(flags "$<TARGET_PROPERTY:${TARGET},${kind}_FLAGS>")
  get_target_property(is_set_up ${TARGET} ${kind}_FILES)
  if(NOT is_set_up AND arg_CGLIB)
    _spry_set_up_cglib(${TARGET} "${dir}" "${files}" "${flags}")
  elseif(NOT is_set_up)
    _spry_add_bundle(${TARGET} "${dir}" "${files}" "${flags}" spry::spry)
    target_include_directories(${TARGET} PUBLIC "$<BUILD_INTERFACE:${dir}>")
  endif()

  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    set_property(TARGET ${TARGET} APPEND PROPERTY ${kind}_FILES "${file}")
    if(arg_CGLIB) # Apache's compiler takes one file at a time.
      add_custom_command(OUTPUT "${dir}/spry-bundle.c" APPEND
                         COMMAND "${SPRY_THRIFT}" -r --gen c_glib -out "${dir}" "${flags}" "${file}")
    endif()
  endforeach()
  foreach(include_dir IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH include_dir NORMALIZE)
    set_property(TARGET ${TARGET} APPEND PROPERTY ${kind}_FLAGS -I "${include_dir}")
  endforeach()
  if(arg_ALLOW_NEG_KEYS) # Both compilers spell it so.
    set_property(TARGET ${TARGET} APPEND PROPERTY ${kind}_FLAGS --allow-neg-keys)
  endif()
  if(arg_DROP_UNKNOWN_FIELDS AND NOT arg_CGLIB) # Stock stubs always do.
    set_property(TARGET ${TARGET} APPEND PROPERTY ${kind}_FLAGS --drop-unknown-fields)
  endif()
  if(DEFINED arg_PREFIX)
    set_property(TARGET ${TARGET} APPEND PROPERTY ${kind}_FLAGS "--prefix=${arg_PREFIX}")
  endif()
endfunction()

# Any arguments after LIBRARY are further outputs.
function(_spry_add_bundle TARGET DIR FILES FLAGS LIBRARY)
  set(bundle "${DIR}/spry-bundle")
  file(MAKE_DIRECTORY "${DIR}")
  add_custom_command(
    OUTPUT "${bundle}.c" "${bundle}.h" ${ARGN}
    COMMAND spry::cli gen "${FILES}" "${FLAGS}" -o "${DIR}" --bundle spry-bundle --depfile "${bundle}.d"
    DEPENDS spry::cli "${FILES}"
    DEPFILE "${bundle}.d"
    COMMENT "Generating Thrift stubs for ${TARGET}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${TARGET} PRIVATE "${bundle}.c" "${bundle}.h" ${ARGN})
  # target_link_libraries would bind the project to one of its two signatures.
  set_property(TARGET ${TARGET} APPEND PROPERTY LINK_LIBRARIES ${LIBRARY})
  set_property(TARGET ${TARGET} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${LIBRARY})
endfunction()

function(_spry_set_up_cglib TARGET DIR FILES FLAGS)
  if(NOT TARGET spry::cglib)
    message(FATAL_ERROR "spry_generate(${TARGET} CGLIB) needs spry::cglib. Install Apache's c_glib library "
                        "(Debian: libthrift-c-glib-dev), and build spry with -DSPRY_BUILD_CGLIB=ON")
  endif()
  find_program(SPRY_THRIFT thrift DOC "Apache Thrift's compiler")
  if(NOT SPRY_THRIFT)
    message(FATAL_ERROR "spry_generate(${TARGET} CGLIB) needs Apache's compiler, thrift. Install it "
                        "(Debian: thrift-compiler), or name it with -DSPRY_THRIFT=PATH")
  endif()
  set(stock "${DIR}/spry-bundle-stock.c")
  _spry_add_bundle(${TARGET} "${DIR}" "${FILES}" "--cglib;${FLAGS}" spry::cglib "${stock}")
  set_source_files_properties("${stock}" PROPERTIES COMPILE_OPTIONS -w)
  target_include_directories(${TARGET} SYSTEM PUBLIC "$<BUILD_INTERFACE:${DIR}>")
  # Apache's headers do not include the bundle's. Without it, Ninja would see them change one build too late.
  target_compile_options(${TARGET} PUBLIC "$<BUILD_INTERFACE:-include${DIR}/spry-bundle.h>")
endfunction()
