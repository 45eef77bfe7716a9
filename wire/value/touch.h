/* Shows a value to the memory checker, which cannot see the reads of a libspry that was built without it. */
#ifndef SPRY_WIRE_VALUE_TOUCH_H
#define SPRY_WIRE_VALUE_TOUCH_H

#include "wire/value/type.h"

/* Does spry_checker_touch on all that `*value` points to. Stops at a fault that an encoder would refuse. */
void spry_value_touch(const SpryType *type, const void *value);

#endif
