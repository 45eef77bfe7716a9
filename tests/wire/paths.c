#include "tests/wire/paths.h"

#include "tests/wire/values.h"

static void compare_faults(const SpryFault *actual, const SpryFault *expected) {
    SpryFaultText actual_text = spry_fault_text(actual), expected_text = spry_fault_text(expected);
    g_assert_cmpstr(actual_text.text, ==, expected_text.text);
}

/* NULL after a fault. */
static const void *decode(const SpryCodec *codec, SpryReader *in, SpryArena *arena, const SpryType *type) {
    void *value = memset(spry_arena_take(arena, type->size), 0xa5, type->size);
    in->arena = arena;
    bool is_sound = codec->read(in, type, value);
    g_assert_true(is_sound == (in->fault.cause == SPRY_FAULT_NONE));
    return is_sound ? value : NULL;
}

SpryFaultCause compare_decoders(const SpryCodec *codec, const SpryReader *start, const SpryType *type, size_t room) {
    /* Under AddressSanitizer only this memory has room for runs of strings, so the other path makes none. */
    g_autofree uint8_t *memory = g_malloc(spry_arena_round(room));
    SpryArena roomy = { .at = memory, .left = spry_arena_round(room) }, empty = { 0 };
    SpryReader compiled = *start, walked = *start;
    walked.by_tables = true;
    const void *actual = decode(codec, &compiled, &roomy, type), *expected = decode(codec, &walked, &empty, type);
    compare_faults(&compiled.fault, &walked.fault);
    if (expected) {
        g_assert_true(values_equal(type, actual, expected));
        g_assert_true(compiled.at == walked.at);
        g_assert_cmpuint(compiled.budget, ==, walked.budget);
    }
    spry_arena_clear(&roomy);
    spry_arena_clear(&empty);
    return walked.fault.cause;
}

SpryFaultCause compare_encoders(const SpryCodec *codec, const SpryType *type, const void *value, size_t room) {
    g_autofree uint8_t *memory = g_malloc(room);
    SpryBuffer actual = { .data = memory, .capacity = room }, expected = { 0 };
    SpryWriter compiled = { .buffer = &actual }, walked = { .buffer = &expected, .by_tables = true };
    bool is_written = codec->write(&compiled, type, value);
    g_assert_true(codec->write(&walked, type, value) == is_written);
    compare_faults(&compiled.fault, &walked.fault);
    if (is_written) {
        g_assert_false(compiled.by_tables); /* Or a compiled encoder refused a sound value. */
        g_assert_true(actual.len == expected.len && memcmp(actual.data, expected.data, actual.len) == 0);
    }
    spry_buffer_clear(&actual);
    spry_buffer_clear(&expected);
    return walked.fault.cause;
}
