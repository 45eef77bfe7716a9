/* Shares a pool's threads and queue among methods and the hosts that call them, and sheds what nobody will wait for.
 *
 * Calls wait in lines, one for each method and host. A free thread goes to the method that has fewest, and there to the
 * host that has fewest. The last few threads are kept from a method that has nearly all. In a full queue, the longest
 * line gives way. The pool's lock guards all of this. */
#ifndef SPRY_POOL_POLICY_SHARES_H
#define SPRY_POOL_POLICY_SHARES_H

#include "pool/policy/patience.h"

#define SPRY_QUICK_CALL (SPRY_MS / 250)

enum {
    SPRY_LONGEST_HOST = 48,
};

/* All calls, those of one method, or those of one line. */
typedef struct SpryShare SpryShare;
struct SpryShare {
    uint32_t waiting, running;
    SpryShare *turn;            /* Its parts that have calls waiting, as a ring, ... */
    SpryShare *next, *previous; /* ... and its own place in such a ring. */
    SpryShare *longest;         /* The part that was last seen to have most waiting, or NULL. */
};

/* A method's. Its owner zeroes it, and calls spry_shares_forget before freeing it. */
typedef struct {
    SpryShare share;
    SpryTime mean, deviation;         /* Of the time that a call holds a thread. */
    SpryTime called_since, called_at; /* Its latest stretch of calls. */
    unsigned lines;
} SpryMethodShare;

typedef struct {
    uint64_t hash;
    char name[SPRY_LONGEST_HOST];
} SpryHost;

SpryHost spry_host(const char *name);

typedef struct SpryShareLine SpryShareLine;

/* A call's. Its owner sets the first part. */
typedef struct SpryTicket SpryTicket;
struct SpryTicket {
    SpryMethodShare *method;
    const SpryHost *host; /* NULL to wait in one plain queue, and never be shed or displaced. */
    SpryTime arrived_at;
    SpryTime timeout; /* That its caller has stated, or 0. */
    SpryTime proven;  /* The longest that its caller is known to have waited. */
    bool must_run;    /* It is never shed or displaced. */

    bool is_waiting;
    bool is_backlogged; /* It found no thread free. */
    bool is_too_late;   /* Set as it starts: it is only to be refused. */
    SpryShareLine *line;
    SpryTicket *next, *previous;
};

typedef struct {
    const SpryMethodShare *method; /* NULL if nothing has been held back. Only to be compared. */
    SpryHost host;                 /* Its name is empty if the whole method was. */
    SpryTime at;
} SpryHeldBack;

/* Starts as zeroes, and is then told its size. */
typedef struct {
    uint32_t threads; /* UINT32_MAX if there is no limit. */
    uint32_t queued;  /* The limit on calls that wait. */
    uint32_t others;  /* Threads that run other tasks than calls. */
    uint32_t reserve; /* The threads that are kept from a method that has nearly all. */
    SpryShare all;
    SpryMethodShare any_method; /* For calls that must keep their order across methods. */
    GHashTable *lines;
    SpryShareLine *latest_line;
    unsigned sweep_at;    /* The number of lines at which to look for ones to free. */
    SpryTime mixed_until; /* Other methods are called regularly until then. */
    bool is_mixed;
    SpryHeldBack held_back;
} SpryShares;

void spry_shares_resize(SpryShares *shares, uint32_t threads, uint32_t queued);

static inline void spry_shares_note_others(SpryShares *shares, uint32_t threads) {
    shares->others = threads;
}

void spry_shares_clear(SpryShares *shares);
/* For a method that has no call here. */
void spry_shares_forget(SpryShares *shares, SpryMethodShare *method);

typedef enum {
    SPRY_SHARE_ENTERS,     /* If the pool has a place. */
    SPRY_SHARE_IS_USED_UP, /* Its method has all the places that one may have. */
    SPRY_SHARE_WOULD_BE_LATE,
} SpryShareVerdict;

/* A call's way: judged, entered before the lock is given up, and then either removed, or started and ended. */
SpryShareVerdict spry_shares_judge(SpryShares *shares, SpryTicket *ticket, SpryTime now);
/* For a call that was judged and has no place: the waiting one that must give way to it, or NULL. */
SpryTicket *spry_shares_find_victim(SpryShares *shares, const SpryTicket *ticket, SpryShareVerdict verdict,
                                    SpryTime now);
void spry_shares_enter(SpryShares *shares, SpryTicket *ticket);
void spry_shares_remove(SpryShares *shares, SpryTicket *ticket);
/* The call that a free thread should start, or NULL. */
SpryTicket *spry_shares_next(const SpryShares *shares);
void spry_shares_start(SpryShares *shares, SpryTicket *ticket, SpryTime now);
/* It has held its thread for `work`, which is negative if it did not run after all. */
void spry_shares_end(SpryShares *shares, SpryTicket *ticket, SpryTime work);

/* Whether its method's calls take less time than a thread needs to wake. */
static inline bool spry_ticket_is_quick(const SpryTicket *ticket) {
    return ticket->host && ticket->method->mean && ticket->method->mean < SPRY_QUICK_CALL;
}

/* Takes the next call, if it is quick, for a thread that has others to run first. It is then either started, or put
 * back at the front of its line. */
SpryTicket *spry_shares_book_next(SpryShares *shares, SpryTime now);
void spry_shares_start_booked(SpryShares *shares, SpryTicket *ticket);
void spry_shares_cancel_booking(SpryShares *shares, SpryTicket *ticket);

/* What a line's callers have shown, or NULL if there is no such line. */
SpryPatience *spry_shares_patience(SpryShares *shares, SpryMethodShare *method, const SpryHost *host);

#endif
