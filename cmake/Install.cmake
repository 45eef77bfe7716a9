# What `cmake --install` and `cpack` deliver. No installed file names the prefix, so the whole tree can move.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(staging ${PROJECT_BINARY_DIR}/package)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/spry)

# Installs both forms of libNAME, as spry::STEMshared and spry::STEMstatic.
function(spry_install_library NAME STEM)
  foreach(form shared static)
    set_target_properties(${NAME}-${form} PROPERTIES EXCLUDE_FROM_ALL OFF EXPORT_NAME ${STEM}${form})
    install(TARGETS ${NAME}-${form} EXPORT spry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endforeach()
endfunction()

# Installs NAME.pc. Each list holds pkg-config modules and linker flags.
function(spry_install_pkg_config NAME DESCRIPTION PUBLIC_LIST PRIVATE_LIST)
  foreach(scope PUBLIC PRIVATE)
    set(modules ${${scope}_LIST})
    list(FILTER modules EXCLUDE REGEX "^-")
    list(TRANSFORM modules REPLACE ">?=" " \\0 ")
    list(JOIN modules ", " ${scope}_MODULES)
    set(flags ${${scope}_LIST})
    list(FILTER flags INCLUDE REGEX "^-")
    list(JOIN flags " " ${scope}_FLAGS)
  endforeach()
  set(PREFIX ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  string(REGEX REPLACE "/$" "" PREFIX ${PREFIX})
  foreach(dir BINDIR LIBDIR INCLUDEDIR)
    set(${dir} "\${prefix}")
    cmake_path(APPEND ${dir} ${CMAKE_INSTALL_${dir}})
  endforeach()
  configure_file(cmake/spry.pc.in ${staging}/${NAME}.pc @ONLY)
  install(FILES ${staging}/${NAME}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

foreach(group public private cglib)
  _spry_list_dependencies(${group})
endforeach()

spry_install_library(spry "")
spry_install_pkg_config(spry "${PROJECT_DESCRIPTION}" "${public_modules};${public_flags};-pthread"
                        "${private_modules};${private_flags}")
if(SPRY_BUILD_CGLIB)
  spry_install_library(spry-cglib cglib-)
  spry_install_pkg_config(spry-cglib "Apache Thrift's c_glib services and clients on spry"
                          "spry=${PROJECT_VERSION};${cglib_modules};${cglib_flags}" "")
else()
  list(FILTER public_headers EXCLUDE REGEX "/cglib\\.h$")
endif()
install(FILES ${public_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/spry)

set_target_properties(spry-cli PROPERTIES EXPORT_NAME cli)
install(TARGETS spry-cli EXPORT spry)

if(NOT CMAKE_CROSSCOMPILING) # The page takes its options from the command's own help.
  add_custom_command(OUTPUT ${staging}/spry.1 DEPENDS spry-cli docs/spry.1.in cmake/ManPage.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSPRY=$<TARGET_FILE:spry-cli> -DVERSION=${PROJECT_VERSION} -DPAGE=${staging}/spry.1
            -P ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake)
  add_custom_target(spry-man ALL DEPENDS ${staging}/spry.1)
  install(FILES ${staging}/spry.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

include(cmake/Reference.cmake)

install(EXPORT spry NAMESPACE spry:: FILE SpryTargets.cmake DESTINATION ${package_dir})
# A program that works with one release works with every later one.
write_basic_package_version_file(${staging}/spryConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/spryConfig.cmake ${staging}/spryConfigVersion.cmake cmake/SpryDependencies.cmake
              cmake/SpryGenerate.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The spry project" CACHE STRING "The maintainer of the .deb, as NAME <ADDRESS>")
  set(CPACK_PACKAGE_DESCRIPTION "Libraries, headers and the IDL compiler for Thrift servers that stay responsive
under overload and stop without losing a call, and for their clients.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  # Or the .deb's folders would follow the packager's umask, which CPack's own setting for their mode does not override.
  set(CPACK_PRE_BUILD_SCRIPTS ${staging}/SetModes.cmake)
  file(WRITE ${CPACK_PRE_BUILD_SCRIPTS}
       [[execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)]])
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # Also runs ldconfig on installation.
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

  # dpkg-shlibdeps adds what running needs. These are what building against spry needs.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(packages pkgconf ${public_packages} ${private_packages})
  list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  list(JOIN login_packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS) # dpkg-shlibdeps cannot see what dlopen loads.
  if(SPRY_BUILD_CGLIB)
    set(packages thrift-compiler ${cglib_packages})
    list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
  endif()
  include(CPack)
endif()
