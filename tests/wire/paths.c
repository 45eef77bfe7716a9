#include "tests/wire/paths.h"

#include "tests/wire/values.h"

static void compare_faults(const SpryFault *actual, const SpryFault *expected) {
    SpryFaultText actual_text = spry_fault_text(actual), expected_text = spry_fault_text(expected);
    g_assert_cmpstr(actual_text.text, ==, expected_text.text);
}

/* The same tables as they would be with no compiled codec. They last as long as the process. */
static const SpryType *without_codecs(const SpryType *type) {
    static GHashTable *copies;
    if (!copies)
        copies = g_hash_table_new(NULL, NULL);
    SpryType *copy = g_hash_table_lookup(copies, type);
    if (copy || !type)
        return copy;
    copy = g_memdup2(type, sizeof *type);
    g_hash_table_insert(copies, (void *)type, copy);
    copy->codec = NULL;
    copy->item = without_codecs(type->item);
    copy->value = without_codecs(type->value);
    SpryField *fields = g_memdup2(type->fields, type->count * sizeof *fields);
    for (uint32_t i = 0; fields && i < type->count; i++)
        fields[i].type = without_codecs(fields[i].type);
    copy->fields = fields;
    return copy;
}

/* NULL after a fault. */
static const void *decode(const SpryCodec *codec, SpryReader *in, SpryArena *arena, const SpryType *type) {
    void *value = memset(spry_arena_take(arena, type->size), 0xa5, type->size);
    in->arena = arena;
    bool is_sound = codec->read(in, type, value);
    g_assert_true(is_sound == (in->fault.cause == SPRY_FAULT_NONE));
    return is_sound ? value : NULL;
}

static SpryFaultCause check_encoder(const SpryCodec *codec, const SpryType *type, const void *value, size_t room);

static SpryFaultCause check_decoder(const SpryCodec *codec, const SpryReader *start, const SpryType *type,
                                    size_t room) {
    /* Under AddressSanitizer only this memory has room for runs of strings, so the other path makes none. */
    g_autofree uint8_t *memory = g_malloc(spry_arena_round(room));
    SpryArena roomy = { .at = memory, .left = spry_arena_round(room) }, empty = { 0 };
    SpryReader quick = *start, general = *start;
    general.is_general = true;
    const void *actual = decode(codec, &quick, &roomy, type), *expected = decode(codec, &general, &empty, type);
    compare_faults(&quick.fault, &general.fault);
    g_assert_true(spry_reader_stop(&quick) == spry_reader_stop(&general));
    if (expected) {
        g_assert_true(values_equal(type, actual, expected));
        g_assert_cmpuint(quick.budget, ==, general.budget);
        g_assert_true(spry_value_equal(type, actual, expected)); /* With the unknown fields. */
        if (roomy.listings)                                      /* Only the table that has kept them can write them. */
            check_encoder(codec, type, actual, room);
    }
    spry_arena_clear(&roomy);
    spry_arena_clear(&empty);
    return general.fault.cause;
}

SpryFaultCause compare_decoders(const SpryCodec *codec, const SpryReader *start, const SpryType *type, size_t room) {
    check_decoder(codec, start, without_codecs(type), room);
    return check_decoder(codec, start, type, room);
}

static SpryFaultCause check_encoder(const SpryCodec *codec, const SpryType *type, const void *value, size_t room) {
    g_autofree uint8_t *memory = g_malloc(room);
    SpryBuffer actual = { .data = memory, .capacity = room }, expected = { 0 };
    SpryWriter quick = { .buffer = &actual }, general = { .buffer = &expected, .is_general = true };
    bool is_written = codec->write(&quick, type, value);
    g_assert_true(codec->write(&general, type, value) == is_written);
    compare_faults(&quick.fault, &general.fault);
    if (is_written) {
        g_assert_false(quick.is_general); /* Or a quick encoder refused a sound value. */
        g_assert_true(actual.len == expected.len && memcmp(actual.data, expected.data, actual.len) == 0);
    }
    spry_buffer_clear(&actual);
    spry_buffer_clear(&expected);
    return general.fault.cause;
}

SpryFaultCause compare_encoders(const SpryCodec *codec, const SpryType *type, const void *value, size_t room) {
    check_encoder(codec, without_codecs(type), value, room);
    return check_encoder(codec, type, value, room);
}
