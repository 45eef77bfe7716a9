/* What every other header needs: the version, and the conventions of the API.
 *
 * Unless a comment says otherwise, a function borrows its arguments only until it returns, and a pointer that it
 * returns lives as long as the object that it came from. What a ..._new returns is the caller's, and any thread may
 * make one. Its ..._free is the last use of it, on whichever thread.
 *
 * An option struct is made with its SPRY_..._OPTIONS macro, and a function that takes one also takes NULL. A field left
 * at zero has its default. Later releases only append fields. */
#ifndef SPRY_BASE_H
#define SPRY_BASE_H

#include <glib.h>
#include <spry/literal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPRY_VERSION "0.1.0"

#define SPRY_API __attribute__((visibility("default")))

/* In an option: a real zero, such as no queue or any free port. As a timeout or max_connections, it means no limit,
 * except for the drain's. */
#define SPRY_NONE (UINT32_MAX - 1)
/* In an option or a timeout: no limit. */
#define SPRY_UNLIMITED UINT32_MAX

/* The struct of `type` that holds `*pointer` as its `member`. */
#define SPRY_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
