/* Counts, sizes and durations as people write them. */
#ifndef SPRY_BASE_UNITS_H
#define SPRY_BASE_UNITS_H

#include <spry/base.h>

typedef enum {
    SPRY_UNIT_COUNT,    /* 200 */
    SPRY_UNIT_BYTES,    /* 1048576, 64k, 64MiB; the multiples are of 1024 */
    SPRY_UNIT_DURATION, /* 250ms, 1.5s, 2m, 1h; gives milliseconds */
} SpryUnit;

/* False with a G_OPTION_ERROR that begins with `name` and shows the right form. */
bool spry_parse_quantity(const char *name, const char *text, SpryUnit unit, uint64_t most, uint64_t *value,
                         GError **error);

#endif
