#include "tests/wire/bytes.h"

#include <spry/error.h>

SpryArena *arena;
SpryProtocol protocol;

static void new_arena(void) {
    arena = spry_arena_new();
}

static void free_arena(void) {
    spry_arena_free(g_steal_pointer(&arena));
}

void add_arena_fixture(TCase *tests) {
    tcase_add_checked_fixture(tests, new_arena, free_arena);
}

SpryBytes copy_bytes(const void *data, size_t len) {
    uint8_t *copy = spry_arena_alloc(arena, len, 1);
    return (SpryBytes){ len ? memcpy(copy, data, len) : copy, len };
}

SpryBytes sample(const char *name) {
    static const char *const suffixes[] = { "binary", "compact", "json" };
    g_autofree char *path = g_strdup_printf("%s/%s.%s", SAMPLES, name, suffixes[protocol]), *contents = NULL;
    g_autoptr(GError) error = NULL;
    size_t len;
    assert_ok(g_file_get_contents(path, &contents, &len, &error), error);
    return copy_bytes(contents, len);
}

SpryBytes hex(const char *digits) {
    g_autoptr(GString) bytes = g_string_new("");
    for (digits += strspn(digits, " "); *digits; digits += 2 + strspn(digits + 2, " ")) {
        g_assert(g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]));
        g_string_append_c(bytes, (char)(16 * g_ascii_xdigit_value(digits[0]) + g_ascii_xdigit_value(digits[1])));
    }
    return copy_bytes(bytes->str, bytes->len);
}

SpryBytes hex_by_protocol(const char *binary, const char *compact) {
    return hex(protocol == SPRY_PROTOCOL_COMPACT ? compact : binary);
}

SpryBytes encoded(const SpryType *type, const void *value) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = spry_encode(type, value, protocol, &error);
    assert_ok(bytes != NULL, error);
    return copy_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* The decoder may not count on the memory that it is given being zero. */
static void *dirty_value(const SpryType *type) {
    return memset(spry_arena_alloc(arena, 1, type->size), 0xa5, type->size);
}

const void *decoded(const SpryType *type, SpryBytes bytes) {
    g_autoptr(GError) error = NULL;
    void *value = dirty_value(type);
    assert_ok(spry_decode(type, bytes, protocol, arena, value, NULL, &error), error);
    return value;
}

void assert_encoding_fails(const SpryType *type, const void *value, const char *why) {
    g_autoptr(GError) error = NULL;
    ck_assert_msg(!spry_encode(type, value, protocol, &error), "%s was encoded, despite: %s", type->name, why);
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL));
    assert_contains(error->message, why);
}

void assert_decoding_fails(const SpryType *type, SpryBytes bytes, const char *why) {
    g_autoptr(GError) error = NULL;
    void *value = dirty_value(type), *defaults = dirty_value(type);
    ck_assert_msg(!spry_decode(type, bytes, protocol, arena, value, NULL, &error), "%s was decoded, despite: %s",
                  type->name, why);
    bool is_cut = strstr(error->message, "truncated")
                  || (strstr(error->message, "beyond the end") && !strstr(error->message, "over 1 GiB"));
    ck_assert(g_error_matches(error, SPRY_ERROR, is_cut ? SPRY_ERROR_TRUNCATED : SPRY_ERROR_PROTOCOL));
    ck_assert_uint_le(spry_error_offset(error), bytes.len);
    assert_contains(error->message, why);

    spry_value_init(type, defaults);
    ck_assert_msg(memcmp(value, defaults, type->size) == 0, "a half-decoded %s was left behind", type->name);
}

void assert_bytes_equal(SpryBytes actual, SpryBytes expected) {
    for (size_t i = 0; i < MIN(actual.len, expected.len); i++)
        if (actual.data[i] != expected.data[i])
            ck_abort_msg("byte %zu is %02x, not %02x", i, actual.data[i], expected.data[i]);
    ck_assert_uint_eq(actual.len, expected.len);
}

SpryBytes mutated(SpryBytes original, GRand *random) {
    static const uint8_t telling[] = { 0, 1, 2, 0x0b, 0x0c, 0x0d, 0x0f, 0x19, 0x1c, 0x7f, 0x80, 0xff };
    static const uint8_t telling_json[] = "0123456789-e \"\\,]}";
    g_autoptr(GString) bytes = g_string_new_len((const char *)original.data, (gssize)original.len);
    for (uint32_t edits = 1 + g_rand_int(random) % 3; edits; edits--) {
        uint32_t at = g_rand_int(random) % (uint32_t)bytes->len, noise = g_rand_int(random);
        /* Most of JSON is punctuation, which no damage leaves readable, so aim at ids, counts and values too. */
        if (protocol == SPRY_PROTOCOL_JSON && g_rand_boolean(random))
            at = MIN(at + (uint32_t)strcspn(bytes->str + at, "0123456789"), (uint32_t)bytes->len - 1);
        uint8_t chosen = protocol == SPRY_PROTOCOL_JSON ? telling_json[noise % (sizeof telling_json - 1)]
                                                        : telling[noise % sizeof telling];
        char byte = (char)(g_rand_boolean(random) ? chosen : noise);
        uint32_t edit = g_rand_int(random) % 5;
        if (edit == 0)
            g_string_erase(bytes, at, 1);
        else if (edit == 1)
            g_string_insert_c(bytes, at, byte);
        else
            bytes->str[at] = byte;
    }
    return copy_bytes(bytes->str, bytes->len);
}
