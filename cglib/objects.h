/* Mends the classes of generated structs, for every object of them that the process makes afterwards. One thread at a
 * time, and each function only once for a class counts. */
#ifndef SPRY_CGLIB_OBJECTS_H
#define SPRY_CGLIB_OBJECTS_H

#include <spry/cglib.h>

/* Frees its objects fully. This comes before the others, and keeps the class for good. */
void spry_stock_mend_class(GType type);

/* Gives the objects of `layout`, which has a `stock`, their defaults and sound tables. False if they are not laid out
 * as expected. */
bool spry_stock_mend_members(const SpryType *layout);
bool spry_stock_has_mended_members(GType type);

/* The same for the struct that holds a method's `outcome`. */
bool spry_stock_mend_result(GType type, const SpryType *outcome);

#endif
