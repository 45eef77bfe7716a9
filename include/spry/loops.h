/* IO loops that several servers can share. */
#ifndef SPRY_LOOPS_H
#define SPRY_LOOPS_H

#include <spry/error.h>

G_BEGIN_DECLS

typedef struct SpryLoops SpryLoops;

typedef struct {
    size_t size;       /* Set by SPRY_LOOPS_OPTIONS. */
    const char *name;  /* The threads are NAME-1, NAME-2 and so on. Default: "thrift-io". */
    uint32_t threads;  /* Default: the cores that the process may use. */
    uint32_t reserved; /* Leave zero. */
} SpryLoopsOptions;
#define SPRY_LOOPS_OPTIONS(...) SPRY_SIZED(SpryLoopsOptions, __VA_ARGS__)

/* Starts the loops. NULL with `error` set if an option is invalid or no thread is to be had. */
SPRY_API SpryLoops *spry_loops_new(const SpryLoopsOptions *options, GError **error);

/* Never on one of the loops. They stop once the servers that use them are freed too. Accepts NULL. */
SPRY_API void spry_loops_free(SpryLoops *loops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryLoops, spry_loops_free)

G_END_DECLS

#endif
