/* What the process knows of values beyond what their plain structs can hold, by an address or a number.
 *
 * Any thread may call these. An arena lists what belongs to its values, and removes it when it is cleared. */
#ifndef SPRY_WIRE_VALUE_REGISTRY_H
#define SPRY_WIRE_VALUE_REGISTRY_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    SPRY_NEIGHBOURS = 64, /* An aligned run of so many keys shares a lock, and lies together in memory. */
};

/* The first member of whatever is listed. */
typedef struct SpryListing SpryListing;
struct SpryListing {
    uint64_t key;               /* Not 0, and never a peer's choice. */
    SpryListing *next;          /* In its bucket. */
    SpryListing *older;         /* In its arena. */
    _Atomic(void *) attachment; /* From g_malloc, or NULL. It goes with the arena. */
    atomic_uint holds;
};

void spry_registry_add(SpryListing *listing);
void spry_registry_remove(SpryListing *listing);

/* Removes `newest` and all that are older, waits until none is held, and frees their attachments. */
void spry_registry_end(SpryListing *newest);

/* NULL if there is none. For a caller who knows that it is not removed meanwhile. A thread that repeats its question
 * takes no lock. */
SpryListing *spry_registry_find(uint64_t key);

/* For any other caller. What it returns stays valid until it is released. */
SpryListing *spry_registry_hold(uint64_t key);
void spry_registry_release(SpryListing *listing);

#endif
