/* What a stopping server still waits for, and what it has had to leave. Any thread. */
#ifndef SPRY_SERVER_CONNECTION_LEDGER_H
#define SPRY_SERVER_CONNECTION_LEDGER_H

#include "server/call/call.h"
#include "server/policy/drain.h"

typedef struct {
    unsigned calls;
    unsigned unsent; /* Connections with replies that the peer had not taken. */
    unsigned unread; /* Those with further oneways, or that were never accepted. */
} SpryAbandoned;

typedef struct {
    atomic_bool is_stopping;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    SpryDrain drain;
    bool is_by_shutdown;   /* The process's hooks are running. */
    GPtrArray *busy_loops; /* Those whose shards have connections to wait for. */
    unsigned held_shards;  /* Those that have any connection left. */
    GQueue detached;       /* Calls that were given up on and are still out. */
    SpryAbandoned abandoned;
    char *overdue; /* Names the calls that were unanswered at the deadline. */
} SpryLedger;

void spry_ledger_init(SpryLedger *ledger);
void spry_ledger_clear(SpryLedger *ledger);

void spry_ledger_stop(SpryLedger *ledger, SpryStopOrder order, bool is_by_shutdown);
/* Returns the stage that is due, and sets when the next one is. */
SpryDrainStage spry_ledger_advance(SpryLedger *ledger, SpryTime *next);

/* What the shards report. */

void spry_ledger_add_shard(SpryLedger *ledger, SpryLoop *loop);
/* With `is_empty`, not even a detached call is left there. */
void spry_ledger_note_drained(SpryLedger *ledger, SpryLoop *loop, bool is_empty);
void spry_ledger_note_abandoned(SpryLedger *ledger, SpryAbandoned abandoned);
/* Before the shards abandon them. Takes `text`. */
void spry_ledger_note_overdue(SpryLedger *ledger, char *text);
/* The drain does not wait for the answer to a detached call, but does for its handler. */
GList *spry_ledger_add_detached(SpryLedger *ledger, SpryCall *call);
void spry_ledger_remove_detached(SpryLedger *ledger, GList *entry);

/* Whether the waits for the connections and the handlers would return at once. */
bool spry_ledger_is_over(SpryLedger *ledger);

/* These block, and do not wait for a loop that calls them. */

/* Until the shards have drained, or the deadline. Appends to `left` what was abandoned, in words. */
void spry_ledger_await_connections(SpryLedger *ledger, GString *left);
/* The same, but returns true as soon as the process's shutdown has got to the server. */
bool spry_ledger_await_shutdown(SpryLedger *ledger);
/* False if handlers of detached calls are still running at the deadline. */
bool spry_ledger_await_handlers(SpryLedger *ledger);
/* Until every connection is gone, unless the program still has a call. */
void spry_ledger_await_empty(SpryLedger *ledger, uint32_t timeout_ms);

#endif
