cmake_minimum_required(VERSION 3.22)
project(spry VERSION 0.1.0 DESCRIPTION "A Thrift RPC framework for C" LANGUAGES C)

option(SPRY_BUILD_TESTS "Build the tests, which need Check and Apache Thrift" OFF)
option(SPRY_BUILD_EXAMPLES "Build the examples and probe-server" ${PROJECT_IS_TOP_LEVEL})
option(SPRY_WERROR "Treat warnings as errors" OFF)
set(SPRY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0>=2.68)
pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET GLOBAL libevent_core>=2.1)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
                    -Wstrict-prototypes -Wmissing-prototypes $<$<BOOL:${SPRY_WERROR}>:-Werror>)
if(SPRY_SANITIZE)
  add_compile_options(-fsanitize=${SPRY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SPRY_SANITIZE})
endif()

# Sets OUT to the C files of the given folders.
function(spry_sources OUT)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${OUT} ${sources} PARENT_SCOPE)
endfunction()

spry_sources(sources base pool wire net server client)
add_library(spry STATIC ${sources})
add_library(spry::spry ALIAS spry)
set_target_properties(spry PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(spry PUBLIC include PRIVATE .)
target_compile_definitions(spry PRIVATE G_LOG_DOMAIN="spry")
target_link_libraries(spry PUBLIC PkgConfig::GLIB Threads::Threads PRIVATE PkgConfig::LIBEVENT)

include(cmake/Compiler.cmake)
include(cmake/SpryGenerate.cmake)

if(SPRY_BUILD_EXAMPLES OR SPRY_BUILD_TESTS)
  add_subdirectory(examples)
endif()

if(SPRY_BUILD_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
endif()
