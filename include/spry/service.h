/* Services, and the calls that their handlers answer.
 *
 * A handler answers exactly once, now or later, from any thread: with a generated ..._reply or ..._throw_... function,
 * or with spry_call_fail. The answer is encoded before that function returns. The call and its arguments live until it
 * has been answered and the handler has returned. A oneway call is not answered, and ends when its handler returns. */
#ifndef SPRY_SERVICE_H
#define SPRY_SERVICE_H

#include <spry/error.h>
#include <spry/pool.h>
#include <spry/value.h>

G_BEGIN_DECLS

/* A set of handlers, made by a generated ..._service_new and given to spry_server_add. */
typedef struct SpryService SpryService;

/* Sets the NAME under which multiplexing clients call `NAME:method`. The default is the name in the IDL. */
SPRY_API void spry_service_set_name(SpryService *service, const char *name);

/* Runs `method` (NULL: every method) on the IO loop, not the pool. Its handler must never block. */
SPRY_API bool spry_service_set_inline(SpryService *service, const char *method, GError **error);

/* Runs `method` (NULL: every method) on `pool`, so that its handlers cannot hold the workers of the others. The pool
 * stays the caller's, to free when it likes. Whatever its rejection policy, a call that finds it full is rejected. */
SPRY_API bool spry_service_set_pool(SpryService *service, const char *method, SpryPool *pool, GError **error);

/* Only for a service that was never given to a server. Accepts NULL. */
SPRY_API void spry_service_free(SpryService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryService, spry_service_free)

typedef struct SpryCall SpryCall;

/* The call whose handler this thread is running, or NULL. */
SPRY_API SpryCall *spry_call_current(void);

/* The `data` that the service was made with. */
SPRY_API void *spry_call_data(const SpryCall *call);

/* Memory that lives as long as the call, in which to build a reply. */
SPRY_API SpryArena *spry_call_arena(SpryCall *call);

/* Answers with an error that the IDL does not declare: an INTERNAL_ERROR that reads "Handler failed: " and the text. */
SPRY_API void spry_call_fail(SpryCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

G_END_DECLS

#endif
