/* At exit the mechanisms' libraries tear themselves down while spry's threads still run. So every use of one is
 * counted, and none begins after a destructor that comes before theirs, and after the drain at exit. */
#include "net/login/dialogue.h"

#include "base/clock.h"

#include <spry/error.h>

enum {
    POLL_US = 1000,
};

static atomic_uint users;
static atomic_bool is_ending;

/* A step may be waiting for a KDC, so the wait is bounded. */
__attribute__((destructor)) static void end_all_use(void) {
    is_ending = true;
    for (SpryTime deadline = users ? spry_now() + SPRY_SECOND : 0; users && spry_now() < deadline;)
        g_usleep(POLL_US);
}

/* Each is followed by `leave`, whatever it says. */
static bool enter(void) {
    users++;
    return !is_ending;
}

static bool leave(bool result) {
    users--;
    return result;
}

bool spry_dialogue_step(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error) {
    if (enter())
        return leave(dialogue->type->step(dialogue, heard, said, error));
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the process is ending");
    return leave(false);
}

bool spry_dialogue_wrap(SpryDialogue *dialogue, SpryBytes plain, SpryBuffer *out) {
    return leave(enter() && dialogue->type->wrap(dialogue, plain, out));
}

bool spry_dialogue_unwrap(SpryDialogue *dialogue, SpryBytes wrapped, SpryBuffer *out) {
    return leave(enter() && dialogue->type->unwrap(dialogue, wrapped, out));
}

/* It stays reachable, or a leak checker would fail a program that frees a client just before it exits. */
static void abandon(SpryDialogue *dialogue) {
    static _Atomic(GSList *) abandoned;
    GSList *link = g_slist_prepend(NULL, dialogue);
    link->next = atomic_exchange(&abandoned, link);
}

void spry_dialogue_free(SpryDialogue *dialogue) {
    if (!dialogue)
        return;
    g_free((char *)dialogue->identity.user);
    if (enter())
        dialogue->type->free(dialogue);
    else
        abandon(dialogue);
    leave(true);
}
