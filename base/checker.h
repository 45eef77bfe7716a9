/* Works with AddressSanitizer and valgrind's memcheck, even if spry itself was built for neither. */
#ifndef SPRY_BASE_CHECKER_H
#define SPRY_BASE_CHECKER_H

#include "base/private.h"

#include <stdbool.h>

/* Whether the process runs under one of them. Constant once the library is loaded. */
SPRY_PRIVATE extern bool spry_has_checker;

/* Has the checker, if there is one, report this thread's stack if `memory` has been freed. */
void spry_checker_touch(const void *memory);

#endif
