#include "base/block.h"

#include "base/footprint.h"
#include "base/headroom.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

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
    CACHE_LIMIT = 16 << 20,
    MAPPED_SIZE = 128 << 10, /* From here on malloc might keep freed pages for ever, so they are mapped directly. */
};

typedef struct {
    SpryBlock *blocks;
    uint64_t last_use;
} Bin;

static struct {
    pthread_mutex_t lock;
    size_t bytes;
    uint64_t uses;
    uint64_t swept_at; /* The uses, when unused bins were last emptied. */
    Bin bins[BINS];
} cache = { .lock = PTHREAD_MUTEX_INITIALIZER };

static size_t bin_size(unsigned bin) {
    return (size_t)(2 + bin % 2) << (SMALLEST_BITS - 1 + bin / 2);
}

/* BINS or more if `size` is not recycled. */
static unsigned bin_of(size_t size) {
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

static SpryBlock *take_cached(Bin *bin) {
    SpryBlock *block = bin->blocks;
    if (block) {
        bin->blocks = block->next;
        cache.bytes -= size_of(block);
    }
    return block;
}

/* Evicting from this bin lets the cache follow a change in message sizes. */
static Bin *stalest_bin(void) {
    Bin *stalest = NULL;
    for (Bin *bin = cache.bins; bin < cache.bins + BINS; bin++)
        if (bin->blocks && (!stalest || bin->last_use < stalest->last_use))
            stalest = bin;
    return stalest;
}

SpryBlock *spry_block_new(size_t capacity) {
    if (capacity > SIZE_MAX / 2)
        return NULL;
    size_t size = sizeof(SpryBlock) + capacity;
    unsigned bin = bin_of(size);
    SpryBlock *block = NULL;
    if (bin < BINS) {
        size = bin_size(bin);
        pthread_mutex_lock(&cache.lock);
        cache.bins[bin].last_use = ++cache.uses;
        block = take_cached(&cache.bins[bin]);
        pthread_mutex_unlock(&cache.lock);
    }
    if (!block)
        block = allocate(size);
    if (block)
        *block = (SpryBlock){ .capacity = size - sizeof(SpryBlock) };
    return block;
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

void spry_block_free(SpryBlock *block) {
    if (!block)
        return;

    SpryBlock *surplus = NULL, *next;
    pthread_mutex_lock(&cache.lock);
    for (; block; block = next) {
        next = block->next;
        unsigned bin = bin_of(size_of(block));
        if (bin < BINS)
            cache.bytes += size_of(block);
        push(bin < BINS ? &cache.bins[bin].blocks : &surplus, block);
    }
    while (cache.bytes > CACHE_LIMIT)
        push(&surplus, take_cached(stalest_bin()));
    pthread_mutex_unlock(&cache.lock);
    if (surplus)
        release(surplus);
}

void spry_block_free_unused(void) {
    SpryBlock *unused = NULL;
    pthread_mutex_lock(&cache.lock);
    for (Bin *bin = cache.bins; bin < cache.bins + BINS; bin++)
        while (bin->blocks && bin->last_use <= cache.swept_at)
            push(&unused, take_cached(bin));
    cache.swept_at = cache.uses;
    pthread_mutex_unlock(&cache.lock);
    release(unused);
}
