# spry_generate(TARGET FILE... [INCLUDE_DIRS DIR...] [PREFIX NAME])
#
# Builds the stubs of the IDL files, and of all that they include, into TARGET, and links it to spry. Call it in the
# folder that defines TARGET, as often as needed.
#
# What a file includes is known only once the compiler has been built and run, too late to declare as outputs. So one
# run covers the whole target, and its outputs are a bundle: one source file, and a header that all the others include.
function(spry_generate TARGET)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PREFIX INCLUDE_DIRS)
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "spry_generate(${TARGET}) names no IDL file")
  endif()
  get_target_property(target_dir ${TARGET} SOURCE_DIR)
  if(NOT target_dir STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "Call spry_generate(${TARGET}) in ${target_dir}, which defines the target")
  endif()

  get_target_property(is_set_up ${TARGET} SPRY_IDL_FILES)
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    set_property(TARGET ${TARGET} APPEND PROPERTY SPRY_IDL_FILES "${file}")
  endforeach()
  foreach(dir IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH dir NORMALIZE)
    set_property(TARGET ${TARGET} APPEND PROPERTY SPRY_IDL_FLAGS -I "${dir}")
  endforeach()
  if(DEFINED arg_PREFIX)
    set_property(TARGET ${TARGET} APPEND PROPERTY SPRY_IDL_FLAGS "--prefix=${arg_PREFIX}")
  endif()
  if(is_set_up)
    return()
  endif()

  set(dir "${CMAKE_CURRENT_BINARY_DIR}/spry-generated/${TARGET}")
  set(bundle "${dir}/spry-bundle")
  set(files "$<TARGET_PROPERTY:${TARGET},SPRY_IDL_FILES>")
  file(MAKE_DIRECTORY "${dir}")
  add_custom_command(
    OUTPUT "${bundle}.c" "${bundle}.h"
    COMMAND spry::cli gen "${files}" "$<TARGET_PROPERTY:${TARGET},SPRY_IDL_FLAGS>" -o "${dir}" --bundle spry-bundle
            --depfile "${bundle}.d"
    DEPENDS spry::cli "${files}"
    DEPFILE "${bundle}.d"
    COMMENT "Generating Thrift stubs for ${TARGET}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${TARGET} PRIVATE "${bundle}.c" "${bundle}.h")
  target_include_directories(${TARGET} PUBLIC "$<BUILD_INTERFACE:${dir}>")
  # target_link_libraries would bind the project to one of its two signatures.
  set_property(TARGET ${TARGET} APPEND PROPERTY LINK_LIBRARIES spry::spry)
  set_property(TARGET ${TARGET} APPEND PROPERTY INTERFACE_LINK_LIBRARIES spry::spry)
endfunction()
