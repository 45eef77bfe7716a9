/* The rules for methods, which the wire knows by their names, whichever service declares them. */
#ifndef SPRY_IDL_COMPAT_SERVICES_H
#define SPRY_IDL_COMPAT_SERVICES_H

#include "idl/compat/comparison.h"

/* With their inherited methods. A change in one is reported once, however many services inherit it. */
void idl_compare_services(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now);

#endif
