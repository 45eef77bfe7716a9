#include "base/headroom.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LEAST_HEADROOM = 2 << 20,
    MOST_HEADROOM = 64 << 20,
    OPTIONAL_FACTOR = 4,
    BYTES_PER_LOOK = 256 << 10,
    ARENA_SIZE = 64 << 20, /* glibc's, as is the next. */
    ARENAS_PER_CORE = 8,
};

/* The limits, and the columns of /proc/self/statm that count against them. */
static const struct {
    unsigned resource;
    unsigned column;
} limits[] = { { RLIMIT_AS, 0 }, { RLIMIT_DATA, 5 } };

static rlim_t limit_of(unsigned resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* Allocates nothing: a trial mapping would itself take the room for a moment. Zero if the file cannot be read. */
static uint64_t bytes_in_use(unsigned column) {
    char text[160] = "", *at = text;
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t len = read(fd, text, sizeof text - 1);
    close(fd);
    uint64_t pages = 0;
    for (unsigned i = 0; len > 0 && i <= column; i++)
        pages = g_ascii_strtoull(at, &at, 10);
    return pages * (uint64_t)getpagesize();
}

/* How many bytes are missing for `size` more and `factor` times the headroom, which is a 16th of the limit. */
static uint64_t shortage(size_t size, unsigned factor) {
    uint64_t missing = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        rlim_t limit = limit_of(limits[i].resource);
        if (limit == RLIM_INFINITY)
            continue;
        uint64_t wanted =
            bytes_in_use(limits[i].column) + size + factor * CLAMP(limit / 16, LEAST_HEADROOM, MOST_HEADROOM);
        missing = MAX(missing, MAX(wanted, limit) - limit);
    }
    return missing;
}

/* What malloc has free counts against the limit, yet is room. */
bool spry_has_room_for_block(size_t size) {
    static atomic_size_t since_look;
    if (atomic_fetch_add_explicit(&since_look, size, memory_order_relaxed) + size < BYTES_PER_LOOK)
        return true;
    uint64_t missing = shortage(size, 1);
    bool has_room = !missing || missing <= mallinfo2().fordblks;
    atomic_store_explicit(&since_look, has_room ? 0 : BYTES_PER_LOOK, memory_order_relaxed);
    return has_room;
}

bool spry_has_room_for_stack(size_t size, bool optional) {
    return !shortage(size, optional ? OPTIONAL_FACTOR : 1);
}

/* malloc reserves an arena for each new thread, wherever one still fits, and so takes any headroom. This leaves them an
 * eighth of the limit, which the first threads claim. */
static void bound_arenas(void) {
    rlim_t arenas = 1 + limit_of(RLIMIT_AS) / 8 / ARENA_SIZE;
    if (arenas < (rlim_t)ARENAS_PER_CORE * g_get_num_processors() && !g_getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, (int)arenas);
}

void spry_bound_malloc_arenas(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bound_arenas);
}
