#include "base/ambient.h"

#include <stdatomic.h>

_Thread_local SpryAmbient spry_ambient = { .deadline = SPRY_NEVER };

SpryAmbient spry_ambient_capture(void) {
    static atomic_uint strands;
    while (!spry_ambient.strand)
        spry_ambient.strand = atomic_fetch_add_explicit(&strands, 1, memory_order_relaxed) + 1;
    return spry_ambient;
}
