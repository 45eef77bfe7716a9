/* What Apache's `thrift --gen c_glib` makes of an IDL: its names, and the heap that its objects take. */
#ifndef SPRY_IDL_STOCK_APACHE_H
#define SPRY_IDL_STOCK_APACHE_H

#include "idl/model/model.h"

/* Sets the `stock_size` of every struct and argument list. False with the program's error set if the IDL has what
 * stock stubs cannot express. */
bool idl_study_stock(IdlProgram *program);

/* What the functions of a struct or a service start with: "t_test_xtruct", as in t_test_xtruct_get_type. */
const char *idl_stock_name(const IdlDefinition *definition);

/* The same for the struct that holds a method's "Args" or "Result". */
const char *idl_stock_helper_name(const IdlDefinition *service, const IdlMethod *method, const char *role);

/* The names of the files that it writes for `file`, without ".h" or ".c": that of its types, then each service's. */
GPtrArray *idl_stock_files(const IdlFile *file);

/* The names of the functions that build the struct and container constants which `file` can see. */
GPtrArray *idl_stock_constants(const IdlFile *file);

/* The IdlDefinitions of the structs that a service's own methods can make, to any depth. The caller frees the array. */
GPtrArray *idl_stock_structs(const IdlDefinition *service);

#endif
