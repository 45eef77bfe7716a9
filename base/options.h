/* Reads the public option structs, which may come from a program built against an older or a newer spry. */
#ifndef SPRY_BASE_OPTIONS_H
#define SPRY_BASE_OPTIONS_H

#include "base/private.h"

#include <spry/error.h>

/* Copies `given` (NULL: nothing) over `size` zeroed bytes of `copy`. `macro` names the struct's macro in errors.
 * Leave a `reserved` field out of `size`, and a later release's use of it is refused too. */
SPRY_PRIVATE bool spry_options_copy(void *copy, size_t size, const void *given, const char *macro, GError **error);

/* Sets a SPRY_ERROR_OPTION, and returns false. */
bool spry_bad_option(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* False with an error that names the option, unless `value` is from `least` to `most`. */
bool spry_check_range(const char *name, size_t value, size_t least, size_t most, GError **error);

/* Gives `*max_decoded` as spry_reader takes it. There zero is the default, so a real zero is refused. */
bool spry_settle_max_decoded(size_t *max_decoded, GError **error);

/* What an option means: `fallback` for zero, and zero for SPRY_NONE. */
static inline uint32_t spry_option(uint32_t value, uint32_t fallback) {
    if (value == 0)
        return fallback;
    return value == SPRY_NONE ? 0 : value;
}

/* The same for a limit, where SPRY_NONE means that there is none. */
static inline uint32_t spry_limit_option(uint32_t value, uint32_t fallback) {
    return value == SPRY_NONE ? SPRY_UNLIMITED : spry_option(value, fallback);
}

/* As spry_option for a number of bytes, where SPRY_UNLIMITED gives SIZE_MAX. */
static inline size_t spry_size_option(size_t value, size_t fallback) {
    if (value == SPRY_UNLIMITED)
        return SIZE_MAX;
    if (value == 0)
        return fallback;
    return value == SPRY_NONE ? 0 : value;
}

#endif
