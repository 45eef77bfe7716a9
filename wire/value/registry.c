/* A chained hash table in shards, each with a lock. Adding cannot fail: without memory, the chains grow longer. */
#include "wire/value/registry.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>

enum {
    SHARD_BITS = 6,
    FEW_BUCKETS = 8,
    KEPT_BUCKETS = 256, /* A larger table shrinks, or a few lasting values would keep what a burst has needed. */
    RECENT = 8,
};

typedef struct {
    _Alignas(64) pthread_mutex_t lock; /* A zeroed mutex is an unlocked one. */
    size_t count, size;                /* Of listings, and of `many`. */
    SpryListing **many;                /* Takes the place of `few`. */
    SpryListing *few[FEW_BUCKETS];
    _Atomic uint64_t removals;
} Shard;

/* An answer that holds for as long as its shard has had no further removal. */
typedef struct {
    uint64_t key, removals;
    SpryListing *listing;
} Answer;

static Shard shards[1 << SHARD_BITS];
static _Thread_local Answer recent[RECENT];

static uint64_t spread(uint64_t key) {
    return key / SPRY_NEIGHBOURS * UINT64_C(0x9e3779b97f4a7c15);
}

static Shard *shard_of(uint64_t key) {
    return &shards[spread(key) >> (64 - SHARD_BITS)];
}

/* With the shard's lock held, as for the next three. */
static SpryListing **bucket_of(Shard *shard, uint64_t key) {
    size_t hash = (size_t)((spread(key) >> 32) + key % SPRY_NEIGHBOURS);
    return shard->many ? &shard->many[hash & (shard->size - 1)] : &shard->few[hash % FEW_BUCKETS];
}

static void link_in(Shard *shard, SpryListing *listing) {
    SpryListing **bucket = bucket_of(shard, listing->key);
    listing->next = *bucket;
    *bucket = listing;
}

static SpryListing *search(Shard *shard, uint64_t key) {
    SpryListing *listing = *bucket_of(shard, key);
    while (listing && listing->key != key)
        listing = listing->next;
    return listing;
}

static void resize(Shard *shard, size_t size, size_t new_size) {
    SpryListing **buckets = g_try_new0(SpryListing *, new_size), **old = shard->many ? shard->many : shard->few;
    if (!buckets)
        return;
    shard->many = buckets;
    shard->size = new_size;
    for (size_t i = 0; i < size; i++) {
        while (old[i]) {
            SpryListing *listing = old[i];
            old[i] = listing->next;
            link_in(shard, listing);
        }
    }
    if (old != shard->few)
        g_free(old);
}

void spry_registry_add(SpryListing *listing) {
    Shard *shard = shard_of(listing->key);
    pthread_mutex_lock(&shard->lock);
    size_t size = shard->many ? shard->size : FEW_BUCKETS;
    if (++shard->count > size)
        resize(shard, size, 2 * size);
    link_in(shard, listing);
    pthread_mutex_unlock(&shard->lock);
}

void spry_registry_remove(SpryListing *listing) {
    Shard *shard = shard_of(listing->key);
    pthread_mutex_lock(&shard->lock);
    SpryListing **link = bucket_of(shard, listing->key);
    while (*link != listing)
        link = &(*link)->next;
    *link = listing->next;
    atomic_fetch_add_explicit(&shard->removals, 1, memory_order_relaxed);
    if (--shard->count == 0)
        g_clear_pointer(&shard->many, g_free);
    else if (shard->many && shard->size > KEPT_BUCKETS && shard->count < shard->size / 16)
        resize(shard, shard->size, shard->size / 4);
    pthread_mutex_unlock(&shard->lock);
}

void spry_registry_end(SpryListing *newest) {
    for (SpryListing *listing = newest; listing; listing = listing->older) {
        spry_registry_remove(listing);
        while (atomic_load_explicit(&listing->holds, memory_order_acquire))
            sched_yield();
        g_free(listing->attachment);
    }
}

/* A thread can only have come by a key's new meaning after the removal of its old one, and so it sees that count. */
SpryListing *spry_registry_find(uint64_t key) {
    Shard *shard = shard_of(key);
    Answer *answer = &recent[(size_t)(shard - shards) % RECENT];
    if (answer->key == key && answer->listing
        && answer->removals == atomic_load_explicit(&shard->removals, memory_order_relaxed))
        return answer->listing;
    pthread_mutex_lock(&shard->lock);
    *answer = (Answer){ key, shard->removals, search(shard, key) };
    pthread_mutex_unlock(&shard->lock);
    return answer->listing;
}

SpryListing *spry_registry_hold(uint64_t key) {
    Shard *shard = shard_of(key);
    pthread_mutex_lock(&shard->lock);
    SpryListing *listing = search(shard, key);
    if (listing)
        atomic_fetch_add_explicit(&listing->holds, 1, memory_order_relaxed);
    pthread_mutex_unlock(&shard->lock);
    return listing;
}

void spry_registry_release(SpryListing *listing) {
    atomic_fetch_sub_explicit(&listing->holds, 1, memory_order_release);
}
