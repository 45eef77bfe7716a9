#include "pool/policy/shares.h"

#include "base/hint.h"

#define REGULAR_STRETCH (250 * SPRY_MS)
#define LONGEST_GAP (2 * SPRY_SECOND)

enum {
    THREADS_PER_RESERVE = 25,
    SMALL_POOL = 16,        /* Below this, one thread is a lot to keep idle, ... */
    SMALLEST_TO_SHARE = 4,  /* ... and below this, too much. */
    LOOKS = 16,             /* At the members of a ring, for one decision. */
    FEWEST_TO_SWEEP = 1024, /* Lines. */
    MOST_REMEMBERED = 16384,
};

struct SpryShareLine {
    SpryShare share;
    SpryMethodShare *method;
    SpryHost host;
    SpryTicket *first, *last;
    unsigned booked;
    SpryPatience patience;
};

static const SpryHost no_host;

SpryHost spry_host(const char *name) {
    SpryHost host = { .hash = UINT64_C(0xcbf29ce484222325) };
    for (const char *at = name; *at; at++)
        host.hash = (host.hash ^ (guchar)*at) * UINT64_C(0x100000001b3);
    g_strlcpy(host.name, name, sizeof host.name);
    return host;
}

/* The tree. */

static void join_ring(SpryShare *whole, SpryShare *part) {
    SpryShare *first = whole->turn;
    part->next = first ? first : part;
    part->previous = first ? first->previous : part;
    part->next->previous = part->previous->next = part;
    whole->turn = part->next;
}

static void leave_ring(SpryShare *whole, SpryShare *part) {
    part->next->previous = part->previous;
    part->previous->next = part->next;
    if (whole->turn == part)
        whole->turn = part->next == part ? NULL : part->next;
    if (whole->longest == part)
        whole->longest = NULL;
}

static inline void add_waiting(SpryShare *whole, SpryShare *part) {
    if (part->waiting++ == 0)
        join_ring(whole, part);
    if (whole->longest != part && (!whole->longest || part->waiting > whole->longest->waiting))
        whole->longest = part;
}

static inline void remove_waiting(SpryShare *whole, SpryShare *part) {
    if (--part->waiting == 0)
        leave_ring(whole, part);
}

/* Equals take turns. */
static inline SpryShare *find_neediest(const SpryShare *whole) {
    SpryShare *neediest = whole->turn;
    int looks = LOOKS;
    for (SpryShare *part = neediest->next; part != whole->turn && neediest->running && --looks; part = part->next)
        if (part->running < neediest->running)
            neediest = part;
    return neediest;
}

static SpryShare *find_longest(SpryShare *whole) {
    SpryShare *part = whole->turn;
    for (int looks = 0; part && looks < LOOKS; looks++, part = part->next)
        if (!whole->longest || part->waiting > whole->longest->waiting)
            whole->longest = part;
    return whole->longest;
}

/* The lines. */

static guint hash_line(const void *key) {
    const SpryShareLine *line = key;
    return (guint)(line->host.hash >> 16) ^ g_direct_hash(line->method);
}

static gboolean are_same_line(const void *a, const void *b) {
    return ((const SpryShareLine *)a)->method == ((const SpryShareLine *)b)->method
           && ((const SpryShareLine *)a)->host.hash == ((const SpryShareLine *)b)->host.hash;
}

static void free_line(void *line) {
    ((SpryShareLine *)line)->method->lines--;
    g_free(line);
}

static gboolean is_unused(void *key, void *value G_GNUC_UNUSED, void *now) {
    const SpryShareLine *line = key;
    return !line->share.waiting && !line->share.running && !line->booked
           && !(now && spry_patience_is_current(&line->patience, *(SpryTime *)now));
}

/* An idle line stays for the next call, until their number has doubled. */
static void sweep(SpryShares *shares, SpryTime now) {
    g_hash_table_foreach_remove(shares->lines, is_unused, &now);
    if (g_hash_table_size(shares->lines) > MOST_REMEMBERED)
        g_hash_table_foreach_remove(shares->lines, is_unused, NULL);
    shares->sweep_at = 2 * g_hash_table_size(shares->lines);
}

/* With one thread the order of calls shows, so a host's calls keep theirs. */
static SpryMethodShare *lining_up_for(SpryShares *shares, SpryMethodShare *method, const SpryHost *host) {
    return host && shares->threads != 1 ? method : &shares->any_method;
}

static SpryShareLine *look_up(const SpryShares *shares, SpryMethodShare *method, const SpryHost *host) {
    SpryShareLine key;
    key.method = method;
    key.host.hash = host->hash;
    return shares->lines ? g_hash_table_lookup(shares->lines, &key) : NULL;
}

static SpryShareLine *add_line(SpryShares *shares, SpryMethodShare *method, const SpryHost *host, SpryTime now) {
    if (!shares->lines)
        shares->lines = g_hash_table_new_full(hash_line, are_same_line, free_line, NULL);
    if (g_hash_table_size(shares->lines) >= MAX(shares->sweep_at, (unsigned)FEWEST_TO_SWEEP))
        sweep(shares, now);
    SpryShareLine *line = g_new(SpryShareLine, 1);
    *line = (SpryShareLine){ .method = method, .host = *host };
    method->lines++;
    g_hash_table_add(shares->lines, line);
    return line;
}

static void switch_line(SpryShares *shares, SpryMethodShare *method, const SpryHost *host, SpryTime now) {
    const SpryMethodShare *other = shares->latest_line ? shares->latest_line->method : method;
    if (other != method && other->called_at - other->called_since >= REGULAR_STRETCH)
        shares->mixed_until = MAX(shares->mixed_until, other->called_at + LONGEST_GAP);
    SpryShareLine *line = look_up(shares, method, host);
    shares->latest_line = line ? line : add_line(shares, method, host, now);
}

static gboolean belongs_to(void *line, void *value G_GNUC_UNUSED, void *method) {
    return ((SpryShareLine *)line)->method == method;
}

void spry_shares_forget(SpryShares *shares, SpryMethodShare *method) {
    if (!method->lines)
        return;
    shares->latest_line = NULL;
    g_hash_table_foreach_remove(shares->lines, belongs_to, method);
}

void spry_shares_clear(SpryShares *shares) {
    g_clear_pointer(&shares->lines, g_hash_table_unref);
}

SpryPatience *spry_shares_patience(SpryShares *shares, SpryMethodShare *method, const SpryHost *host) {
    SpryShareLine *line = look_up(shares, lining_up_for(shares, method, host), host);
    return line ? &line->patience : NULL;
}

/* The decisions. */

static void set_reserve(SpryShares *shares) {
    if (shares->threads >= SMALL_POOL)
        shares->reserve = shares->threads == UINT32_MAX ? 0 : MAX(shares->threads / THREADS_PER_RESERVE, 1);
    else
        shares->reserve = shares->threads >= SMALLEST_TO_SHARE && shares->is_mixed;
}

void spry_shares_resize(SpryShares *shares, uint32_t threads, uint32_t queued) {
    shares->threads = threads;
    shares->queued = queued;
    set_reserve(shares);
}

static uint32_t reserve_from(const SpryShares *shares, const SpryShare *method) {
    return method == &shares->any_method.share ? 0 : shares->reserve;
}

static SpryTime allowed_wait(const SpryTicket *ticket, SpryTime now) {
    SpryTime work = ticket->method->mean + 2 * ticket->method->deviation;
    return ticket->timeout ? spry_stated_allowed_wait(ticket->timeout, work)
                           : spry_patience_allowed_wait(&ticket->line->patience, ticket->proven, work, now);
}

static inline bool may_be_shed(const SpryTicket *ticket) {
    return (ticket->timeout || ticket->line->patience.is_trusted) && ticket->is_backlogged && ticket->host
           && !ticket->must_run;
}

/* The line's own pace foretells the wait only once the line has stood for a while. */
static bool would_be_late(const SpryTicket *ticket, SpryTime now) {
    const SpryShareLine *line = ticket->line;
    SpryTime allowed = allowed_wait(ticket, now);
    return line->first && now - line->first->arrived_at > allowed / 2
           && ticket->method->mean / MAX(line->share.running, 1) * line->share.waiting > allowed;
}

static void note_held_back(SpryShares *shares, const SpryShareLine *line, bool is_whole_method, SpryTime now) {
    shares->held_back =
        (SpryHeldBack){ line->last ? line->last->method : line->method, is_whole_method ? no_host : line->host, now };
}

SPRY_RARE void note_call(SpryShares *shares, SpryMethodShare *method, const SpryHost *host, SpryTime now) {
    if (!shares->latest_line || shares->latest_line->method != method || shares->latest_line->host.hash != host->hash)
        switch_line(shares, method, host, now);
    if (now - method->called_at > LONGEST_GAP)
        method->called_since = now;
    method->called_at = now;
    if (shares->is_mixed != (now < shares->mixed_until)) {
        shares->is_mixed = !shares->is_mixed;
        set_reserve(shares);
    }
}

SPRY_RARE SpryShareVerdict judge_in_backlog(SpryShares *shares, SpryTicket *ticket, SpryTime now) {
    const SpryShare *method = &ticket->line->method->share;
    uint32_t reserve = reserve_from(shares, method);
    if (reserve && shares->is_mixed && method->running + reserve >= shares->threads)
        note_held_back(shares, ticket->line, true, now);
    if (may_be_shed(ticket) && would_be_late(ticket, now)) {
        spry_patience_note_shed(&ticket->line->patience, now);
        return SPRY_SHARE_WOULD_BE_LATE;
    }
    uint64_t held = (uint64_t)method->running + method->waiting + reserve;
    return reserve && held >= (uint64_t)shares->threads + shares->queued ? SPRY_SHARE_IS_USED_UP : SPRY_SHARE_ENTERS;
}

/* The calls of a batch come at one time, and mostly for one line. */
SpryShareVerdict spry_shares_judge(SpryShares *shares, SpryTicket *ticket, SpryTime now) {
    SpryMethodShare *method = lining_up_for(shares, ticket->method, ticket->host);
    const SpryHost *host = ticket->host ? ticket->host : &no_host;
    const SpryShareLine *latest = shares->latest_line;
    if (SPRY_UNLIKELY(method->called_at != now || !latest || latest->method != method
                      || latest->host.hash != host->hash))
        note_call(shares, method, host, now);
    SpryShareLine *line = ticket->line = shares->latest_line;
    if (SPRY_UNLIKELY(line->patience.samples))
        spry_patience_note_proof(&line->patience, ticket->proven, now);

    uint32_t taken = shares->all.running + shares->all.waiting + shares->others + shares->reserve;
    ticket->is_backlogged = taken >= shares->threads;
    bool is_pressed =
        may_be_shed(ticket) || taken >= shares->queued || method->share.running + shares->reserve >= shares->threads;
    return ticket->is_backlogged && SPRY_UNLIKELY(is_pressed) ? judge_in_backlog(shares, ticket, now)
                                                              : SPRY_SHARE_ENTERS;
}

/* A line gives way only to one that is still shorter afterwards. */
SpryTicket *spry_shares_find_victim(SpryShares *shares, const SpryTicket *ticket, SpryShareVerdict verdict,
                                    SpryTime now) {
    SpryShare *own = &ticket->line->method->share, *method = find_longest(&shares->all);
    if (!method || verdict == SPRY_SHARE_IS_USED_UP || method->waiting <= own->waiting + 1)
        method = own;
    SpryShareLine *line = (SpryShareLine *)find_longest(method);
    if (!line || !ticket->host || !line->last->host || line->last->must_run
        || (method == own && line->share.waiting <= ticket->line->share.waiting + 1))
        return NULL;
    note_held_back(shares, line, method != own, now);
    return line->last;
}

static inline void insert(SpryShares *shares, SpryTicket *ticket, SpryTicket *previous, SpryTicket *next) {
    SpryShareLine *line = ticket->line;
    ticket->is_waiting = true;
    ticket->previous = previous;
    ticket->next = next;
    *(previous ? &previous->next : &line->first) = ticket;
    *(next ? &next->previous : &line->last) = ticket;
    add_waiting(&line->method->share, &line->share);
    add_waiting(&shares->all, &line->method->share);
    shares->all.waiting++;
}

void spry_shares_enter(SpryShares *shares, SpryTicket *ticket) {
    insert(shares, ticket, ticket->line->last, NULL);
}

static inline void take_out(SpryShares *shares, SpryTicket *ticket) {
    SpryShareLine *line = ticket->line;
    ticket->is_waiting = false;
    *(ticket->previous ? &ticket->previous->next : &line->first) = ticket->next;
    *(ticket->next ? &ticket->next->previous : &line->last) = ticket->previous;
    remove_waiting(&line->method->share, &line->share);
    remove_waiting(&shares->all, &line->method->share);
    shares->all.waiting--;
}

void spry_shares_remove(SpryShares *shares, SpryTicket *ticket) {
    take_out(shares, ticket);
}

/* Of the reserve, a method takes at most half of what is left, so that a second and a third stuck one leave some too.
 * A small pool's one thread is kept only from a method that has all the others. */
static bool may_use_reserve(const SpryShares *shares, const SpryShare *method) {
    if (!reserve_from(shares, method))
        return true;
    if (shares->threads < SMALL_POOL)
        return method->running + 1 < shares->threads;
    return method->running < MAX(shares->threads - MIN(shares->all.running + shares->others, shares->threads), 1);
}

SpryTicket *spry_shares_next(const SpryShares *shares) {
    if (!shares->all.waiting)
        return NULL;
    const SpryShare *method = find_neediest(&shares->all), *first = method;
    while (SPRY_UNLIKELY(shares->all.running + shares->others + shares->reserve >= shares->threads)
           && !may_use_reserve(shares, method))
        if ((method = method->next) == first)
            return NULL;
    return ((const SpryShareLine *)find_neediest(method))->first;
}

SPRY_RARE void shed_if_late(SpryTicket *ticket, SpryTime now) {
    ticket->is_too_late = now - ticket->arrived_at > allowed_wait(ticket, now);
    if (ticket->is_too_late)
        spry_patience_note_shed(&ticket->line->patience, now);
}

static inline void take_turn(SpryShares *shares, SpryTicket *ticket, SpryTime now) {
    SpryShare *method = &ticket->line->method->share;
    shares->all.turn = method->next;
    method->turn = ticket->line->share.next;
    take_out(shares, ticket);
    if (SPRY_UNLIKELY(may_be_shed(ticket)))
        shed_if_late(ticket, now);
}

static inline void count_running(SpryShares *shares, SpryShareLine *line, int change) {
    shares->all.running += (uint32_t)change;
    line->method->share.running += (uint32_t)change;
    line->share.running += (uint32_t)change;
}

void spry_shares_start(SpryShares *shares, SpryTicket *ticket, SpryTime now) {
    count_running(shares, ticket->line, 1);
    take_turn(shares, ticket, now);
}

SpryTicket *spry_shares_book_next(SpryShares *shares, SpryTime now) {
    SpryTicket *ticket = spry_shares_next(shares);
    if (!ticket || !spry_ticket_is_quick(ticket))
        return NULL;
    ticket->line->booked++;
    take_turn(shares, ticket, now);
    return ticket;
}

void spry_shares_start_booked(SpryShares *shares, SpryTicket *ticket) {
    ticket->line->booked--;
    count_running(shares, ticket->line, 1);
}

void spry_shares_cancel_booking(SpryShares *shares, SpryTicket *ticket) {
    ticket->line->booked--;
    insert(shares, ticket, NULL, ticket->line->first);
}

void spry_shares_end(SpryShares *shares, SpryTicket *ticket, SpryTime work) {
    count_running(shares, ticket->line, -1);
    SpryMethodShare *method = ticket->method;
    if (SPRY_UNLIKELY(ticket->is_too_late || work < 0))
        return;
    SpryTime mean = method->mean ? method->mean : work, error = work - mean;
    method->mean = mean + (error >> 4);
    method->deviation += (ABS(error) - method->deviation) >> 4;
}
