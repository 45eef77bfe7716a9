/* Whether a request may be sent now. Any thread. */
#ifndef SPRY_CLIENT_CALL_ADMISSION_H
#define SPRY_CLIENT_CALL_ADMISSION_H

#include "client/call/request.h"
#include "client/process/shutdown.h"
#include "client/process/threads.h"

#define SPRY_TEXT_WOULD_BLOCK "an IO thread must not block; use the callback form"
#define SPRY_TEXT_PROCESS_ENDS "this process is shutting down"

/* On success the call counts as in flight, for the client and for a shutdown, until it leaves. Else it has failed. */
static inline bool spry_admission_enter(SpryRequest *request, bool is_blocking) {
    if (SPRY_UNLIKELY(spry_client_threads_are_gone()))
        return spry_request_refuse(request, SPRY_ERROR_SYSTEM, SPRY_TEXT_FORKED);
    if (!spry_request_buffer(request))
        return spry_request_refuse(request, SPRY_ERROR_OVERLOADED,
                                   "the client has max_buffered bytes of requests in flight already");
    if (!spry_calls_enter(is_blocking))
        return spry_request_refuse(request, SPRY_ERROR_SHUTTING_DOWN, SPRY_TEXT_PROCESS_ENDS);
    if (spry_request_admit(request))
        return true;
    spry_calls_leave();
    return spry_request_refuse(request, SPRY_ERROR_OVERLOADED, "the client has max_calls in flight already");
}

static inline void spry_admission_leave(SpryRequest *request) {
    spry_request_release(request);
    spry_calls_leave();
}

#endif
