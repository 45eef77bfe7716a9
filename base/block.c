#include "base/block.h"

#include "base/footprint.h"
#include "base/headroom.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* ThreadSanitizer does not follow mremap. */
#if defined(__SANITIZE_THREAD__)
#define CAN_REMAP 0
#elif defined(__has_feature)
#define CAN_REMAP !__has_feature(thread_sanitizer)
#else
#define CAN_REMAP 1
#endif

/* Bin sizes, header included, go 1 KiB, 1.5 KiB, 2 KiB, 3 KiB and so on to 6 MiB. */
enum {
    SMALLEST_BITS = 10,
    BINS = 26,
    SHARED_LIMIT = 16 << 20, /* For the shared cache and the slack together. */
    SLACK_LIMIT = 8 << 20,
    CORE_LIMIT = 512 << 10,
    CORE_REFILL = 128 << 10, /* What a core's cache takes from the shared one at a time, or gives it. */
    CORES = 64,              /* Further ones share these caches. */
    MAPPED_SIZE = 128 << 10, /* From here on malloc might keep freed pages for ever, so they are mapped directly. */
};

typedef struct {
    SpryBlock *blocks;
    uint64_t last_use;
} Bin;

typedef struct {
    _Alignas(64) pthread_mutex_t lock; /* A core's is taken before the shared one. */
    size_t bytes;
    uint64_t uses;
    uint64_t swept_at; /* The uses, when unused bins were last emptied. */
    Bin bins[BINS];
} Cache;

/* A zeroed mutex is an unlocked one. */
static Cache shared, of_core[CORES];
static atomic_size_t slack;

static size_t bin_size(unsigned bin) {
    return (size_t)(2 + bin % 2) << (SMALLEST_BITS - 1 + bin / 2);
}

/* BINS or more if `size` is not recycled. */
static inline unsigned bin_of(size_t size) {
    if (SPRY_EXACT_ALLOCATIONS)
        return BINS;
    if (size <= bin_size(0))
        return 0;
    unsigned halfway = 2 * (g_bit_storage(size - 1) - SMALLEST_BITS) - 1;
    return halfway < BINS && size > bin_size(halfway) ? halfway + 1 : halfway;
}

static size_t size_of(const SpryBlock *block) {
    return sizeof *block + block->capacity;
}

static bool is_mapped(size_t size) {
    return !SPRY_EXACT_ALLOCATIONS && size >= MAPPED_SIZE;
}

static void *map_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static SpryBlock *allocate(size_t size) {
    if (!spry_has_room_for_block(size))
        return NULL;
    void *memory = is_mapped(size) ? map_pages(size) : malloc(size);
    if (memory)
        spry_note_allocated(size);
    return memory;
}

static void release(SpryBlock *block) {
    for (SpryBlock *next; block; block = next) {
        next = block->next;
        spry_note_freed(size_of(block));
        if (is_mapped(size_of(block)))
            munmap(block, size_of(block));
        else
            free(block);
    }
}

static void push(SpryBlock **list, SpryBlock *block) {
    block->next = *list;
    *list = block;
}

/* With the cache's lock held, as for the next two. */
static SpryBlock *take_cached(Cache *cache, Bin *bin) {
    SpryBlock *block = bin->blocks;
    if (block) {
        bin->blocks = block->next;
        cache->bytes -= size_of(block);
    }
    return block;
}

static void put_cached(Cache *cache, SpryBlock *block) {
    cache->bytes += size_of(block);
    push(&cache->bins[bin_of(size_of(block))].blocks, block);
}

/* Evicting from the stalest bin lets the cache follow a change in message sizes. */
static void evict(Cache *cache, size_t limit, SpryBlock **evicted) {
    while (cache->bytes > limit) {
        Bin *stalest = NULL;
        for (Bin *bin = cache->bins; bin < cache->bins + BINS; bin++)
            if (bin->blocks && (!stalest || bin->last_use < stalest->last_use))
                stalest = bin;
        while (stalest && stalest->blocks && cache->bytes > limit)
            push(evicted, take_cached(cache, stalest));
    }
}

static Cache *own_cache(void) {
    return &of_core[(unsigned)sched_getcpu() % CORES];
}

/* Given the cache of a core, whose lock is held, stocks that too. */
static SpryBlock *take_shared(unsigned bin, Cache *core) {
    pthread_mutex_lock(&shared.lock);
    shared.bins[bin].last_use = ++shared.uses;
    SpryBlock *block = take_cached(&shared, &shared.bins[bin]);
    for (size_t count = core ? CORE_REFILL / bin_size(bin) : 0;
         count && shared.bins[bin].blocks && core->bytes + bin_size(bin) <= CORE_LIMIT; count--)
        put_cached(core, take_cached(&shared, &shared.bins[bin]));
    pthread_mutex_unlock(&shared.lock);
    return block;
}

static SpryBlock *take_small(unsigned bin) {
    Cache *core = own_cache();
    pthread_mutex_lock(&core->lock);
    core->bins[bin].last_use = ++core->uses;
    SpryBlock *block = take_cached(core, &core->bins[bin]);
    if (!block)
        block = take_shared(bin, core);
    pthread_mutex_unlock(&core->lock);
    return block;
}

SpryBlock *spry_block_new(size_t capacity) {
    if (capacity > SIZE_MAX / 2)
        return NULL;
    size_t size = sizeof(SpryBlock) + capacity;
    unsigned bin = bin_of(size);
    SpryBlock *block = NULL;
    if (bin < BINS) {
        size = bin_size(bin);
        block = is_mapped(size) ? take_shared(bin, NULL) : take_small(bin);
    }
    if (!block)
        block = allocate(size);
    if (block)
        *block = (SpryBlock){ .capacity = size - sizeof(SpryBlock) };
    return block;
}

void spry_block_end_slack(SpryBlock *block) {
    if (block->slack)
        slack -= block->slack;
    block->slack = 0;
}

/* A block that is too large to recycle has no pages yet where nothing was written. */
void spry_block_begin_slack(SpryBlock *block, size_t len) {
    spry_block_end_slack(block);
    size_t page = (size_t)getpagesize(), unused = block->capacity - len;
    if (bin_of(size_of(block)) >= BINS || unused < 2 * page)
        return;
    block->slack = (uint32_t)unused;
    if (atomic_fetch_add(&slack, unused) + unused <= SLACK_LIMIT)
        return;
    spry_block_end_slack(block);
    size_t to_page = -(uintptr_t)(block->data + len) % page;
    madvise(block->data + len + to_page, (unused - to_page) / page * page, MADV_DONTNEED);
}

SpryBlock *spry_block_extend(SpryBlock *block, size_t capacity) {
    size_t size = sizeof *block + capacity, old = size_of(block);
    if (!CAN_REMAP || capacity > SIZE_MAX / 2 || size <= old || !is_mapped(old) || bin_of(old) < BINS
        || !spry_has_room_for_block(size - old))
        return NULL;
    block = mremap(block, old, size, MREMAP_MAYMOVE);
    if (block == MAP_FAILED)
        return NULL;
    spry_note_allocated(size - old);
    block->capacity = capacity;
    return block;
}

static void free_shared(SpryBlock *block) {
    SpryBlock *surplus = NULL, *next;
    pthread_mutex_lock(&shared.lock);
    for (; block; block = next) {
        next = block->next;
        if (bin_of(size_of(block)) < BINS)
            put_cached(&shared, block);
        else
            push(&surplus, block);
    }
    size_t lent = slack;
    evict(&shared, SHARED_LIMIT - MIN(lent, (size_t)SLACK_LIMIT), &surplus);
    pthread_mutex_unlock(&shared.lock);
    release(surplus);
}

void spry_block_free(SpryBlock *block) {
    if (!block)
        return;

    SpryBlock *surplus = NULL, *next;
    Cache *core = own_cache();
    pthread_mutex_lock(&core->lock);
    for (; block; block = next) {
        next = block->next;
        spry_block_end_slack(block);
        if (!SPRY_EXACT_ALLOCATIONS && !is_mapped(size_of(block)))
            put_cached(core, block);
        else
            push(&surplus, block);
    }
    if (core->bytes > CORE_LIMIT)
        evict(core, CORE_LIMIT - CORE_REFILL, &surplus);
    pthread_mutex_unlock(&core->lock);
    if (surplus)
        free_shared(surplus);
}

static void sweep(Cache *cache) {
    SpryBlock *unused = NULL;
    pthread_mutex_lock(&cache->lock);
    for (Bin *bin = cache->bins; bin < cache->bins + BINS; bin++)
        while (bin->blocks && bin->last_use <= cache->swept_at)
            push(&unused, take_cached(cache, bin));
    cache->swept_at = cache->uses;
    pthread_mutex_unlock(&cache->lock);
    release(unused);
}

void spry_block_free_unused(void) {
    for (Cache *core = of_core; core < of_core + CORES; core++)
        sweep(core);
    sweep(&shared);
}
