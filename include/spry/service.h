/** @file
 * Services, and where their handlers run.
 *
 * Call these functions before spry_server_add, on one thread at a time. */
#ifndef SPRY_SERVICE_H
#define SPRY_SERVICE_H

#include <spry/call.h>
#include <spry/pool.h>

G_BEGIN_DECLS

/** A set of handlers. A generated `_service_new` function makes one, and you give it to spry_server_add. */
typedef struct SpryService SpryService;

/** Sets the name under which multiplexing clients call the service, in place of its name in the IDL. They call
 * `NAME:method`. The service copies `name`. */
SPRY_API void spry_service_set_name(SpryService *service, const char *name);

/** Makes a service run each connection's calls in the order in which they were sent. A call starts when the previous
 * call's handler has returned. Different connections still run at the same time. */
SPRY_API void spry_service_set_ordered(SpryService *service);

/** Runs `method`, or every method if that is NULL, on an IO thread and not on a pool. Its handler must never block.
 * This overrides an earlier spry_service_set_pool for the method. */
SPRY_API bool spry_service_set_inline(SpryService *service, const char *method, GError **error);

/** Runs `method`, or every method if that is NULL, on `pool`. Its handlers then cannot hold the workers of other
 * methods. The pool stays yours, and you may free it at any time. A call that finds the pool full is rejected, whatever
 * its rejection policy. This overrides an earlier pool or spry_service_set_inline for the method. */
SPRY_API bool spry_service_set_pool(SpryService *service, const char *method, SpryPool *pool, GError **error);

/** Frees a service that was never given to a server. It accepts NULL. */
SPRY_API void spry_service_free(SpryService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryService, spry_service_free)

G_END_DECLS

#endif
