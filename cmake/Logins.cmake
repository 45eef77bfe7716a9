# The libraries of the login mechanisms. spry loads each when a login first needs it, so a build takes only its headers.

# Defines SPRY_HAS_NAME for SOURCE, if the module is found and the option SPRY_WITH_NAME is on.
function(spry_use_mechanism NAME MODULE PACKAGE SOURCE WHAT)
  pkg_check_modules(SPRY_${NAME} QUIET ${MODULE})
  option(SPRY_WITH_${NAME} "Log in with ${WHAT}, if the headers of ${MODULE} are there" ON)
  if(SPRY_WITH_${NAME} AND SPRY_${NAME}_FOUND)
    set_source_files_properties(${SOURCE} PROPERTIES
      COMPILE_DEFINITIONS SPRY_HAS_${NAME} COMPILE_OPTIONS "${SPRY_${NAME}_CFLAGS}")
  elseif(SPRY_WITH_${NAME})
    message(STATUS "spry is built without ${WHAT}, for lack of ${MODULE}. On Debian: apt-get install ${PACKAGE}")
  endif()
endfunction()

spry_use_mechanism(GSSAPI mit-krb5-gssapi libkrb5-dev net/login/kerberos.c Kerberos)
spry_use_mechanism(CYRUS libsasl2 libsasl2-dev net/login/digest.c DIGEST-MD5)
