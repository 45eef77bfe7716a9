/* What this process holds, and what it can afford. */
#ifndef SPRY_TESTS_USAGE_H
#define SPRY_TESTS_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes that malloc has handed out, also under a sanitizer. */
size_t heap_bytes(void);
/* The resident size. A sanitizer's own memory would swamp that, so there it is the heap's. */
size_t held_bytes(void);

bool is_sanitized(void);
/* How often to repeat something: `count` times, or a tenth of that under a sanitizer, which slows it as much. */
unsigned repeats(unsigned count);

unsigned count_threads(const char *name_prefix);

unsigned open_descriptors(void);
/* Waits until the process has just these, since what is freed may end on a thread of its own. Fails after a minute. */
void await_usage(unsigned threads, unsigned descriptors);
/* Lets the process have `count` descriptors in all. */
void limit_descriptors(unsigned count);

/* Returns a socket that keeps a free port of 127.0.0.1 from other processes, while servers come and go on it. */
int hold_port(uint16_t *port);

#endif
