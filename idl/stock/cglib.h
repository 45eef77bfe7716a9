/* Writes NAME_spry.h and NAME_spry.c: for each service, the SpryCglibTable of <spry/cglib.h>. */
#ifndef SPRY_IDL_STOCK_CGLIB_H
#define SPRY_IDL_STOCK_CGLIB_H

#include "idl/model/model.h"

/* As idl_header. */
const char *idl_cglib_header(const IdlFile *file, const char *extra_include);

/* One source file for the services of `count` IDL files. */
const char *idl_cglib_source(IdlProgram *program, IdlFile *const *files, size_t count);

/* A source file that includes all of Apache's, whose names a build system cannot know beforehand. */
const char *idl_cglib_stock_bundle(IdlProgram *program);

#endif
