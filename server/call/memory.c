#include "server/call/memory.h"

enum {
    POLL_US = 1000,
    REPLY_DECAY = 64, /* Each smaller reply takes this part off the usual size. */
};

static void count(SpryCallMemory *memory, long long change) {
    memory->held += (size_t)change;
    atomic_fetch_add_explicit(&memory->books->tally->working_bytes, change, memory_order_relaxed);
}

bool spry_memory_charge(SpryMeter *meter, size_t size) {
    SpryCallMemory *memory = SPRY_CONTAINER_OF(meter, SpryCallMemory, meter);
    SpryBudget *budget = memory->books->budget;
    if (memory->rule == SPRY_MEMORY_IS_COUNTED)
        spry_budget_note(budget, (long long)size);
    else
        while (!spry_budget_take(budget, memory, memory->held, size, memory->rule == SPRY_MEMORY_IS_AWAITED)) {
            if (memory->rule != SPRY_MEMORY_IS_AWAITED) {
                memory->rule = SPRY_MEMORY_WAS_REFUSED;
                return false;
            }
            g_usleep(POLL_US);
        }
    count(memory, (long long)size);
    return true;
}

void spry_memory_note_index(SpryMeter *meter, long long change) {
    SpryCallMemory *memory = SPRY_CONTAINER_OF(meter, SpryCallMemory, meter);
    atomic_fetch_add_explicit(&memory->indexed, change, memory_order_relaxed);
    atomic_fetch_add_explicit(&memory->books->tally->working_bytes, change, memory_order_relaxed);
    spry_budget_note(memory->books->budget, change);
}

bool spry_memory_expect_reply(SpryCallMemory *memory, SpryRouteLoad *load) {
    size_t usual = atomic_load_explicit(&load->usual_reply, memory_order_relaxed);
    if (!spry_memory_charge(&memory->meter, usual))
        return false;
    memory->for_reply = usual;
    return true;
}

/* Threads may overwrite each other's news here, which the next reply mends. */
void spry_memory_note_reply(SpryCallMemory *memory, SpryRouteLoad *load, size_t size) {
    size_t usual = atomic_load_explicit(&load->usual_reply, memory_order_relaxed);
    size_t next = size >= usual ? size : MAX(size, usual - usual / REPLY_DECAY);
    if (next != usual)
        atomic_store_explicit(&load->usual_reply, next > SPRY_LIGHT_REQUEST ? next : 0, memory_order_relaxed);
    long long change = (long long)size - (long long)memory->for_reply;
    spry_budget_note(memory->books->budget, change);
    count(memory, change);
}

void spry_memory_release(SpryCallMemory *memory) {
    long long indexed = atomic_load_explicit(&memory->indexed, memory_order_relaxed);
    if (indexed)
        spry_memory_note_index(&memory->meter, -indexed);
    long long change = -(long long)memory->held;
    spry_budget_note(memory->books->budget, change);
    count(memory, change);
}
