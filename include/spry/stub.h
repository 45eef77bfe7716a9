/* The untyped functions behind generated stubs. Programs call the stubs instead. Every function is safe on any thread,
 * and the tables that they take are constant for good. */
#ifndef SPRY_STUB_H
#define SPRY_STUB_H

#include <spry/client.h>
#include <spry/service.h>
#include <spry/table.h>

G_BEGIN_DECLS

/* `handlers` is a struct of one function pointer for each method, those of the base service first. It is copied. */
SPRY_API SpryService *spry_stub_service_new(const SpryServiceType *type, const void *handlers, void *data);

/* Answers with the outcome field `id`: 0 to return `*value` (NULL for void), or that of a declared exception. */
SPRY_API void spry_stub_answer(SpryCall *call, const SpryMethod *method, int16_t id, const void *value);

/* Makes a call and waits for it. `result` may be NULL, and so may `arena` unless the result holds pointers. */
SPRY_API bool spry_stub_call(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                             const void *args, SpryArena *arena, void *result, GError **error);

/* Starts a call. If that succeeds, `callback` (which may be NULL) runs exactly once, on the callback pool. */
SPRY_API bool spry_stub_call_async(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                                   const void *args, SpryFunction callback, void *data, GError **error);

/* The exception in `error` if `method` threw its field `id`, else NULL. It lives as long as `error`, which may be
 * NULL. */
SPRY_API const void *spry_stub_catch(const GError *error, const SpryMethod *method, int16_t id);

G_END_DECLS

#endif
