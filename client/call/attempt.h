/* One sending of a request to one server. It tells the backend how it has ended, and then its call. On the loop. */
#ifndef SPRY_CLIENT_CALL_ATTEMPT_H
#define SPRY_CLIENT_CALL_ATTEMPT_H

#include "client/call/request.h"

typedef enum {
    SPRY_ATTEMPT_ANSWERED,       /* With a result or a declared exception, or as a oneway is. */
    SPRY_ATTEMPT_ANSWERED_BADLY, /* With one that the program counts as a failure. */
    SPRY_ATTEMPT_UNSENT,         /* Nothing of it has left, so it does not count, and has no error. */
    SPRY_ATTEMPT_CUT_OFF,        /* Its connection closed while it was being written. */
    SPRY_ATTEMPT_CHALLENGED,     /* The server wants fresh credentials. */
    SPRY_ATTEMPT_POSTPONED,      /* The server has said when to try again. */
    SPRY_ATTEMPT_FAILED,
    SPRY_ATTEMPT_FAILED_FOR_GOOD, /* A retry would fare no better. */
} SpryAttemptEnd;

typedef struct SpryAttempt SpryAttempt;

/* Takes `error`. The attempt is idle again by then. */
typedef void (*SpryAttemptEnded)(SpryRequest *request, SpryAttemptEnd end, GError *error);

struct SpryAttempt {
    SpryLink *link; /* NULL while it is idle, and the rest then means nothing. */
    SpryBackend *backend;
    const char *server; /* The backend's address, which outlasts that. */
    SpryRequest *request;
    SpryAttemptEnded ended;
    SpryTraceContext *trace; /* A reference, or NULL. */
    uint32_t number;
    SpryExchange exchange;
};

static inline void spry_attempt_init(SpryAttempt *attempt) {
    attempt->link = NULL;
}

static inline bool spry_attempt_is_in_flight(const SpryAttempt *attempt) {
    return attempt->link != NULL;
}

/* The server that it is on, or 0. */
static inline SpryServerId spry_attempt_server(const SpryAttempt *attempt) {
    return attempt->link ? attempt->backend->candidate.id : 0;
}

typedef enum {
    SPRY_ATTEMPT_STARTED,
    SPRY_ATTEMPT_NEEDS_OTHER_LINK,
    SPRY_ATTEMPT_OUT_OF_MEMORY,
} SpryAttemptStart;

/* `link` is one of the backend's, and has room. `ended` is called later, unless one of the next three comes first. */
SpryAttemptStart spry_attempt_start(SpryAttempt *attempt, SpryRequest *request, SpryBackend *backend, SpryLink *link,
                                    SpryAttemptEnded ended);

/* Its reply will be dropped, and the server is not blamed. */
void spry_attempt_abandon(SpryAttempt *attempt);
/* The same for one that another has beaten. */
void spry_attempt_leave_behind(SpryAttempt *attempt);
/* Returns how to end the sentence "timed out after 1 ms"; or NULL if it has succeeded after all, and called `ended`. */
const char *spry_attempt_time_out(SpryAttempt *attempt);

#endif
