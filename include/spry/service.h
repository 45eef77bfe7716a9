/* Services, and where their handlers run. These functions come before spry_server_add, on one thread at a time. */
#ifndef SPRY_SERVICE_H
#define SPRY_SERVICE_H

#include <spry/call.h>
#include <spry/pool.h>

G_BEGIN_DECLS

/* A set of handlers, made by a generated ..._service_new and given to spry_server_add. */
typedef struct SpryService SpryService;

/* Copies the NAME under which multiplexing clients call `NAME:method`. The default is the name in the IDL. */
SPRY_API void spry_service_set_name(SpryService *service, const char *name);

/* Runs each connection's calls in the order in which they were sent: the next starts when the last one's handler has
 * returned. Different connections still run side by side. */
SPRY_API void spry_service_set_ordered(SpryService *service);

/* For each method, the last call of the next two counts. */

/* Runs `method` (NULL: every method) on the IO loop, not the pool. Its handler must never block. */
SPRY_API bool spry_service_set_inline(SpryService *service, const char *method, GError **error);

/* Runs `method` (NULL: every method) on `pool`, so that its handlers cannot hold the workers of the others. The pool
 * stays the caller's, to free when it likes. Whatever its rejection policy, a call that finds it full is rejected. */
SPRY_API bool spry_service_set_pool(SpryService *service, const char *method, SpryPool *pool, GError **error);

/* Only for a service that was never given to a server. Accepts NULL. */
SPRY_API void spry_service_free(SpryService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryService, spry_service_free)

G_END_DECLS

#endif
