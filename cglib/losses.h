/* Finds the well-formed values that stock stubs would drop as they read, leaking them, or crash on as they write. */
#ifndef SPRY_CGLIB_LOSSES_H
#define SPRY_CGLIB_LOSSES_H

#include "wire/fault.h"

/* `value` is a method's arguments or outcome, laid out by its SpryCglibTable. False with `why` set. */
bool spry_stock_can_hold(const SpryType *type, const void *value, SpryFaultText *why);

#endif
