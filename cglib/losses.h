/* Finds the well-formed values that stock stubs would misread, drop, leak, crash on or take quadratic time over. */
#ifndef SPRY_CGLIB_LOSSES_H
#define SPRY_CGLIB_LOSSES_H

#include "wire/codec/fault.h"

/* `value` is a method's arguments or outcome, laid out by its SpryCglibTable. A union in it loses the defaults that
 * came beside its member. False with `why` set. */
bool spry_stock_can_hold(const SpryType *type, void *value, SpryFaultText *why);

/* The same for the value of one field of a struct. */
bool spry_stock_can_hold_field(const SpryType *type, const SpryField *field, void *value);

#endif
