/* IO loops that several servers can share. */
#ifndef SPRY_LOOPS_H
#define SPRY_LOOPS_H

#include <spry/error.h>

G_BEGIN_DECLS

typedef struct SpryLoops SpryLoops;

/* Starts `threads` loops, named thrift-io-N; 0 gives one for each core. NULL with `error` set. */
SPRY_API SpryLoops *spry_loops_new(uint32_t threads, GError **error);

/* The loops stop once the servers that use them are freed too. Accepts NULL. */
SPRY_API void spry_loops_free(SpryLoops *loops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryLoops, spry_loops_free)

G_END_DECLS

#endif
