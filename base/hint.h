/* Steers the compiler on hot paths. */
#ifndef SPRY_BASE_HINT_H
#define SPRY_BASE_HINT_H

#include <string.h>

/* gcc loses the hints of GLib's macros, and then lays rare paths in the way of the hot one. */
#define SPRY_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SPRY_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Keeps a rare path out of the hot function that calls it, which then needs fewer registers. */
#define SPRY_RARE static __attribute__((noinline))

/* A member that keeps the ones before and after it out of each other's cache lines, whatever the struct's alignment. */
typedef struct {
    char unused[64];
} SpryLineGap;

/* For a few hundred bytes. Given a constant size, gcc uses a string instruction that is slower than libc's function. */
static inline void spry_zero(void *memory, size_t size) {
    __asm__("" : "+r"(size));
    memset(memory, 0, size);
}

#endif
