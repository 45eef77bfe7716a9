#include "server/policy/crowd.h"

#include <string.h>

#define GRACE (100 * SPRY_MS) /* For a newcomer to send its request, and a caller its next one. */

enum {
    LOOKS_AT_A_HOST = 64,
    LOOKS_AT_HOSTS = 256,
    LEAST_RESERVE = 64,
};

struct SpryCrowdHost {
    GQueue silent, callers; /* Oldest first. A member moves to the second when it is found to have called. */
    GSequenceIter *rank;
    char name[];
};

static unsigned size_of(const SpryCrowdHost *host) {
    return host->silent.length + host->callers.length;
}

static int compare_sizes(const void *a, const void *b, void *data G_GNUC_UNUSED) {
    return (size_of(a) < size_of(b)) - (size_of(a) > size_of(b));
}

static void move_to_end(SpryCrowdMember *member, GQueue *line) {
    if (member->line)
        g_queue_unlink(member->line, &member->place);
    member->line = line;
    member->place.data = member;
    if (line)
        g_queue_push_tail_link(line, &member->place);
}

static SpryCrowdHost *find_host(SpryCrowd *crowd, const char *name) {
    SpryCrowdHost *host = g_hash_table_lookup(crowd->hosts, name);
    if (!host) {
        host = g_malloc0(sizeof *host + strlen(name) + 1);
        memcpy(host->name, name, strlen(name) + 1);
        host->rank = g_sequence_append(crowd->ranking, host);
        g_hash_table_insert(crowd->hosts, host->name, host);
    }
    return host;
}

void spry_crowd_add(SpryCrowd *crowd, SpryCrowdMember *member, const char *host, SpryTime now) {
    if (crowd->count++ == 0) {
        crowd->hosts = g_hash_table_new(g_str_hash, g_str_equal);
        crowd->ranking = g_sequence_new(g_free);
    }
    member->host = find_host(crowd, host);
    member->idle_since = member->joined_at = now;
    move_to_end(member, &member->host->silent);
    g_sequence_sort_changed(member->host->rank, compare_sizes, NULL);
}

void spry_crowd_remove(SpryCrowd *crowd, SpryCrowdMember *member) {
    SpryCrowdHost *host = g_steal_pointer(&member->host);
    move_to_end(member, NULL);
    if (size_of(host)) {
        g_sequence_sort_changed(host->rank, compare_sizes, NULL);
    } else {
        g_hash_table_remove(crowd->hosts, host->name);
        g_sequence_remove(host->rank);
    }
    if (--crowd->count == 0) {
        g_clear_pointer(&crowd->hosts, g_hash_table_unref);
        g_clear_pointer(&crowd->ranking, g_sequence_free);
    }
}

/* Returns the one that has been idle for longest among the first few, and sends the others to the end. */
static SpryCrowdMember *find_idlest(GQueue *line, SpryTime now) {
    SpryCrowdMember *idlest = NULL;
    SpryTime earliest = now - GRACE + 1;
    for (guint looks = MIN(line->length, LOOKS_AT_A_HOST); looks; looks--) {
        SpryCrowdMember *member = g_queue_peek_head(line);
        SpryTime idle_since = member->idle_since;
        if (idle_since < earliest) {
            earliest = idle_since;
            idlest = member;
        }
        move_to_end(member, line);
    }
    return idlest;
}

static bool is_idle(const SpryCrowdMember *member, SpryTime now) {
    return member->idle_since <= now - GRACE;
}

/* Returns the oldest member that has never sent a request, and is idle or too young to tell. One whose first request
 * is still arriving goes to the end. */
static SpryCrowdMember *find_silent(SpryCrowdHost *host, SpryTime now) {
    SpryCrowdMember *member;
    for (int looks = 0; looks < LOOKS_AT_A_HOST && (member = g_queue_peek_head(&host->silent));) {
        bool has_called = member->has_called;
        if (!has_called && (is_idle(member, now) || member->joined_at > now - GRACE))
            return member;
        move_to_end(member, has_called ? &host->callers : &host->silent);
        looks += !has_called;
    }
    return NULL;
}

/* Less than half an even share. Such hosts never hold half of the connections, so sparing them cannot let idle ones
 * fill the server. */
static bool is_modest(const SpryCrowd *crowd, const SpryCrowdHost *host) {
    return 2 * (uint64_t)size_of(host) * g_hash_table_size(crowd->hosts) < crowd->count;
}

/* A young silent member is waited for, so that a flood of them never costs a caller its place. A large host with
 * nothing idle is passed over, but not for a modest one: it could take all their places by keeping its own in use. */
SpryCrowdMember *spry_crowd_choose(SpryCrowd *crowd, SpryTime now) {
    GSequenceIter *rank = crowd->count ? g_sequence_get_begin_iter(crowd->ranking) : NULL;
    for (int looks = 0; rank && !g_sequence_iter_is_end(rank) && looks < LOOKS_AT_HOSTS; looks++) {
        SpryCrowdHost *host = g_sequence_get(rank);
        if (is_modest(crowd, host))
            break;
        SpryCrowdMember *member = find_silent(host, now);
        member = member ? member : find_idlest(&host->callers, now);
        if (member)
            return is_idle(member, now) ? member : NULL;
        rank = g_sequence_iter_next(rank);
    }
    return NULL;
}

unsigned spry_crowd_limit(uint64_t limit, unsigned in_use) {
    uint64_t spare = MIN(limit, (uint64_t)INT32_MAX) - MIN(limit, in_use);
    return (unsigned)MAX(spare - MIN(spare / 2, LEAST_RESERVE + spare / 8), 1);
}
