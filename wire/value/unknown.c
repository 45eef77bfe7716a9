#include "wire/value/unknown.h"

#include <pthread.h>

#define TICKET_BIT (UINT64_C(1) << 63) /* The registry's other keys are addresses, which lack it. */

static _Atomic uint64_t next_run;

/* So that a struct that another process has left in a file or in shared memory finds nothing. */
static void choose_first_run(void) {
    g_autoptr(GRand) random = g_rand_new();
    uint64_t high = g_rand_int(random);
    next_run = high << 32 | g_rand_int(random);
}

/* Each thread takes a run of them at a time. */
static uint64_t new_ticket(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local uint64_t next;
    if (next % SPRY_NEIGHBOURS == 0) {
        pthread_once(&once, choose_first_run);
        next = atomic_fetch_add_explicit(&next_run, 1, memory_order_relaxed) * SPRY_NEIGHBOURS;
    }
    return next++ | TICKET_BIT;
}

SpryUnknown *spry_unknown_new(SpryArena *arena, const SpryType *type) {
    SpryUnknown *unknown = spry_arena_list(arena, sizeof *unknown, new_ticket());
    if (unknown)
        unknown->type = type;
    return unknown;
}

SpryUnknown *spry_unknown_hold(const SpryType *type, const void *value) {
    if (!spry_has_ticket(type, value) || (type->kind == SPRY_KIND_UNION && *(const int32_t *)value != 0))
        return NULL;
    uint64_t ticket = *spry_ticket_in(type, value);
    SpryUnknown *unknown = ticket & TICKET_BIT ? (SpryUnknown *)spry_registry_hold(ticket) : NULL;
    if (!unknown || unknown->type == type)
        return unknown;
    spry_unknown_release(unknown);
    return NULL;
}

void spry_unknown_release(SpryUnknown *unknown) {
    if (unknown)
        spry_registry_release(&unknown->listing);
}

bool spry_has_unknown(const SpryType *type, const void *value) {
    g_autoptr(SpryUnknown) unknown = spry_unknown_hold(type, value);
    return unknown != NULL;
}

static size_t size_of_fields(const SpryType *type, const void *value) {
    g_autoptr(SpryUnknown) unknown = spry_unknown_hold(type, value);
    size_t size = 0;
    for (const SpryUnknownField *field = unknown ? unknown->first : NULL; field; field = field->next)
        size += spry_unknown_field_size(field->len);
    return size;
}

/* An arena may wait for memory, so nothing is held while it allocates. */
bool spry_unknown_detach(SpryArena *arena, const SpryType *type, void *value) {
    size_t size = size_of_fields(type, value);
    uint8_t *memory = size ? spry_arena_take(arena, size) : NULL;
    SpryUnknown *copy = memory ? spry_unknown_new(arena, type) : NULL;
    g_autoptr(SpryUnknown) original = copy ? spry_unknown_hold(type, value) : NULL;
    *spry_ticket_in(type, value) = original ? copy->listing.key : 0;
    if (!original)
        return copy || !size;

    SpryUnknownField **link = &copy->first;
    for (const SpryUnknownField *field = original->first; field; field = field->next) {
        *link = memcpy(memory, field, spry_unknown_field_size(field->len));
        link = &(*link)->next;
        memory += spry_unknown_field_size(field->len);
    }
    return true;
}

static void append(GString *out, const void *bytes, size_t len) {
    g_string_append_len(out, bytes, (gssize)len);
}

/* The compact protocol names no types for an empty map. */
static void append_tokens(GString *out, const SpryUnknownField *field) {
    size_t start = out->len;
    append(out, field->tokens, field->len);
    for (const uint8_t *at = field->tokens; at != field->tokens + field->len;) {
        SpryToken token = { .i64 = 0 };
        SpryWireType tag = spry_token_next(&at, &token);
        if (tag == SPRY_WIRE_BYTES)
            at += token.len;
        else if (tag == SPRY_WIRE_MAP && token.shape.count == 0)
            memset(out->str + start + (at - field->tokens) - spry_token_size(tag), 0, spry_token_size(tag));
    }
}

void spry_unknown_append_form(GString *out, const SpryType *type, const void *value) {
    g_autoptr(SpryUnknown) unknown = spry_unknown_hold(type, value);
    for (const SpryUnknownField *field = unknown ? unknown->first : NULL; field; field = field->next) {
        g_string_append_c(out, (char)field->wire_type);
        append(out, &field->id, sizeof field->id);
        append(out, &field->len, sizeof field->len);
        append_tokens(out, field);
    }
    g_string_append_c(out, SPRY_WIRE_STOP);
}
