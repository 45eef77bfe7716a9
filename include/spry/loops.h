/** @file
 * IO threads that several servers can share. */
#ifndef SPRY_LOOPS_H
#define SPRY_LOOPS_H

#include <spry/error.h>

G_BEGIN_DECLS

/** A set of IO threads, each of which runs an event loop. */
typedef struct SpryLoops SpryLoops;

/** The options of spry_loops_new. The defaults are in docs/defaults.md. */
typedef struct {
    size_t size;       /**< SPRY_LOOPS_OPTIONS sets this field. */
    const char *name;  /**< Names the threads, which are NAME-1, NAME-2 and so on. */
    uint32_t threads;  /**< Sets the number of IO threads. */
    uint32_t reserved; /**< Leave this field zero. */
} SpryLoopsOptions;

/** Makes a SpryLoopsOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_LOOPS_OPTIONS(...) SPRY_SIZED(SpryLoopsOptions, __VA_ARGS__)

/** Starts a set of IO threads. It returns NULL and sets `error` if an option is invalid or the system refuses a
 * thread. */
SPRY_API SpryLoops *spry_loops_new(const SpryLoopsOptions *options, GError **error);

/** Releases a set of IO threads, which stop once the servers that use them are freed too. Never call it on one of those
 * threads. It accepts NULL. */
SPRY_API void spry_loops_free(SpryLoops *loops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryLoops, spry_loops_free)

G_END_DECLS

#endif
