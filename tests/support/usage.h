/* What this process holds. */
#ifndef SPRY_TESTS_USAGE_H
#define SPRY_TESTS_USAGE_H

#include <stddef.h>

/* The bytes that malloc has handed out, also under a sanitizer. */
size_t heap_bytes(void);
/* The resident size. A sanitizer's own memory would swamp that, so there it is the heap's. */
size_t held_bytes(void);

unsigned count_threads(const char *name_prefix);

unsigned open_descriptors(void);
/* Lets the process have `count` descriptors in all. */
void limit_descriptors(unsigned count);

#endif
