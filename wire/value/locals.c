#include "wire/value/locals.h"

struct SpryLocal {
    SpryLocal *next;
    const void *key;
    void *value;
};

static SpryLocal *find(SpryLocal *local, const void *key) {
    while (local && local->key != key)
        local = local->next;
    return local;
}

bool spry_locals_set(SpryLocal **locals, SpryArena *arena, const void *key, void *value) {
    SpryLocal *local = find(*locals, key);
    if (!local) {
        local = spry_arena_take(arena, sizeof *local);
        if (!local)
            return false;
        *local = (SpryLocal){ .next = *locals, .key = key };
        *locals = local;
    }
    local->value = value;
    return true;
}

void *spry_locals_get(SpryLocal *locals, const void *key) {
    const SpryLocal *local = find(locals, key);
    return local ? local->value : NULL;
}
