# The libraries of the login mechanisms. spry loads each when a login first needs it, so a build takes only its headers.

# Defines SPRY_HAS_NAME for SOURCE, if the module is found and the option SPRY_WITH_NAME is on. Then adds
# RUN_PACKAGES, which have what spry loads, to `login_packages`.
function(spry_use_mechanism NAME MODULE PACKAGE RUN_PACKAGES SOURCE WHAT)
  pkg_check_modules(SPRY_${NAME} QUIET ${MODULE})
  option(SPRY_WITH_${NAME} "Log in with ${WHAT}, if the headers of ${MODULE} are there" ON)
  if(SPRY_WITH_${NAME} AND SPRY_${NAME}_FOUND)
    set_source_files_properties(${SOURCE} PROPERTIES
      COMPILE_DEFINITIONS SPRY_HAS_${NAME} COMPILE_OPTIONS "${SPRY_${NAME}_CFLAGS}")
    set(login_packages ${login_packages} ${RUN_PACKAGES} PARENT_SCOPE)
  elseif(SPRY_WITH_${NAME})
    message(STATUS "spry is built without ${WHAT}, for lack of ${MODULE}. On Debian: apt-get install ${PACKAGE}")
  endif()
endfunction()

set(login_packages)
spry_use_mechanism(GSSAPI mit-krb5-gssapi libkrb5-dev libgssapi-krb5-2 net/login/kerberos.c Kerberos)
spry_use_mechanism(CYRUS libsasl2 libsasl2-dev "libsasl2-2;libsasl2-modules" net/login/digest.c DIGEST-MD5)
