/** @file
 * The version of spry, and the conventions that its whole API follows.
 *
 * Unless a comment says otherwise, a function borrows its arguments only until it returns. A pointer that it returns
 * lives as long as the object that it came from. Any thread may call a function whose name ends in `_new`, and the
 * caller owns the result. The matching `_free` function is the last use of that object, and may run on another thread.
 *
 * A function that takes a `GError **error` sets it when it fails, and then returns false or NULL. The caller frees the
 * error. You may pass NULL for `error`.
 *
 * Make an option struct with its macro, such as SPRY_SERVER_OPTIONS. A function that takes options also accepts NULL
 * for them. A field that is left at zero has its default. The defaults are in docs/defaults.md, which is installed as
 * share/doc/spry/defaults.md. Later releases only append fields. */
#ifndef SPRY_BASE_H
#define SPRY_BASE_H

#include <glib.h>
#include <spry/literal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of these headers, as a string. */
#define SPRY_VERSION "0.1.0"

/** Marks a name that the libraries export. */
#define SPRY_API __attribute__((visibility("default")))

/** Sets an option to a real zero, such as no queue or any free port. For a timeout or `max_connections` it means no
 * limit, except for the times of a server's drain. */
#define SPRY_NONE (UINT32_MAX - 1)

/** Means no limit, in an option or a timeout. */
#define SPRY_UNLIMITED UINT32_MAX

/** Gives a pointer to the struct of `type` that holds `*pointer` as its `member`. */
#define SPRY_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
