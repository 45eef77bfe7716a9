#include "server/connection/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the rest. */
static SpryCrowd crowd;
static unsigned evicted;
static unsigned in_use;

/* The lowest free number is a cheap measure of how many are taken. */
void spry_descriptors_note_use(int listener) {
    int lowest = fcntl(listener, F_DUPFD_CLOEXEC, 0);
    if (lowest < 0)
        return;
    close(lowest);
    pthread_mutex_lock(&lock);
    in_use = MAX(in_use, (unsigned)lowest - MIN((unsigned)lowest, crowd.count));
    pthread_mutex_unlock(&lock);
}

/* With the lock held. */
static bool evict_one(SpryTime now) {
    SpryCrowdMember *member = spry_crowd_choose(&crowd, now);
    if (!member)
        return false;
    SpryClaim *claim = SPRY_CONTAINER_OF(member, SpryClaim, member);
    spry_crowd_remove(&crowd, member);
    evicted++;
    claim->eviction_is_posted = true;
    claim->is_evicted = true;
    spry_loop_post(claim->loop, &claim->eviction);
    return true;
}

/* Evictions begin a little below the limit, so that newcomers need not wait for each one. */
bool spry_descriptors_make_room(bool was_refused, SpryTime now) {
    struct rlimit descriptors = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &descriptors);
    pthread_mutex_lock(&lock);
    unsigned limit = spry_crowd_limit(descriptors.rlim_cur, in_use), headroom = MAX(limit / 32, 1);
    if (was_refused && !evicted)
        evict_one(now);
    while (crowd.count > limit - headroom && evict_one(now))
        continue;
    bool has_room = crowd.count + evicted < limit;
    pthread_mutex_unlock(&lock);
    return has_room;
}

void spry_descriptors_claim(SpryClaim *claim, const char *host, SpryTime now) {
    pthread_mutex_lock(&lock);
    evicted -= claim->is_evicted;
    claim->is_evicted = false;
    spry_crowd_add(&crowd, &claim->member, host, now);
    pthread_mutex_unlock(&lock);
}

void spry_descriptors_release(SpryClaim *claim) {
    pthread_mutex_lock(&lock);
    if (claim->is_evicted)
        evicted--;
    else
        spry_crowd_remove(&crowd, &claim->member);
    pthread_mutex_unlock(&lock);
}
