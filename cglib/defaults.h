/* The defaults of fields, which a table holds encoded. `layout` is a struct that has a `stock`. */
#ifndef SPRY_CGLIB_DEFAULTS_H
#define SPRY_CGLIB_DEFAULTS_H

#include <spry/cglib.h>

/* As in SpryCglibMember. */
SpryBytes spry_stock_preset(const SpryType *layout, const SpryField *field);

/* The default, decoded into `arena`, or NULL if there is none. */
void *spry_stock_default(const SpryType *layout, const SpryField *field, SpryArena *arena);

#endif
