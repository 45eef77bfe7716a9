/* Bytes that cannot be decoded and values that cannot be encoded. Decoding as Empty sends bytes through skipping. */
#include "shapes.h"
#include "tests/wire/bytes.h"

#include <pthread.h>

static SpryFaultCause fault_of(const SpryType *type, SpryBytes bytes, size_t max_decoded) {
    SpryReader in = spry_reader(bytes, arena, max_decoded);
    return spry_codec(protocol)->read(&in, type, spry_arena_alloc(arena, 1, type->size)) ? SPRY_FAULT_NONE
                                                                                         : in.fault.cause;
}

static void assert_no_prefix_decodes(const SpryType *type, SpryBytes whole) {
    for (size_t len = 0; len < whole.len; len++) {
        SpryFaultCause cause = fault_of(type, copy_bytes(whole.data, len), 0);
        ck_assert_msg(cause == SPRY_FAULT_TRUNCATED || cause == SPRY_FAULT_SIZE_BEYOND_END,
                      "%zu bytes of %s gave fault %d", len, type->name, cause);
    }
    ck_assert_int_eq(fault_of(type, whole, 0), SPRY_FAULT_NONE);
}

START_TEST(truncation_at_any_byte_is_noticed) {
    protocol = (SpryProtocol)_i;
    assert_no_prefix_decodes(&scalars_type, sample("highest"));
    assert_no_prefix_decodes(&containers_type, sample("full"));
    assert_no_prefix_decodes(&containers_type, sample("containers-mistyped"));
    assert_no_prefix_decodes(&ids_type, sample("ids"));
    assert_no_prefix_decodes(&choices_type, sample("choices"));
    assert_no_prefix_decodes(&uuids_type, encoded(&uuids_type, &(Uuids){ .many = { &(SpryUuid){ { 1 } }, 1 } }));
    assert_no_prefix_decodes(&empty_type, sample("point-among-unknown"));
    assert_decoding_fails(&empty_type, (SpryBytes){ 0 }, "the message is truncated");
}
END_TEST

static const struct {
    const SpryType *type;
    const char *binary, *compact, *why;
} malformed[] = {
    { &scalars_type, "0b 0007 ffffffff 00", "78 ffffffff0f 00", "a size is negative" },
    { &scalars_type, "0b 0008 80000000 00", "88 8080808008 00", "a size is negative" },
    { &containers_type, "0f 0004 08 ffffffff 00", "49 f5 ffffffff0f 00", "a size is negative" },
    { &containers_type, "0e 0007 0b 80000000 00", "7a f8 8080808008 00", "a size is negative" },
    { &containers_type, "0d 0008 0b 02 ffffffff 00", "8b ffffffff0f 81 00", "a size is negative" },

    { &scalars_type, "0b 0007 00000002 00", "78 02 00", "a size goes beyond the end" },
    { &scalars_type, "0b 0008 7fffffff 00", "88 ffffffff07 00", "a size goes beyond the end" },
    { &containers_type, "0f 0001 02 7fffffff 00", "19 f1 ffffffff07 00", "a size goes beyond the end" },
    { &containers_type, "0d 0008 0b 02 7fffffff 00", "8b ffffffff07 81 00", "a size goes beyond the end" },
    { &crowd_type, "0f 0001 0c 00100000 00", "19 fc 808040 00", "a size goes beyond the end" },
    /* Count times item size is 0 in 32 bits. */
    { &containers_type, "0f 0006 04 20000000 00", "69 f7 8080808002 00", "a size goes beyond the end" },

    { &point_type, "01 0001 00", "1e 00", "a type id is invalid" },
    { &point_type, "05 0001 00", "1f 00", "a type id is invalid" },
    { &point_type, "11 0009 00", "9e 00", "a type id is invalid" },
    { &point_type, "ff 0001 00", "0f 02 00", "a type id is invalid" },
    /* Items that took no bytes would let a few bytes keep the decoder busy. */
    { &containers_type, "0f 0004 00 7fffffff 00", "49 f0 ffffffff07 00", "a type id is invalid" },
    { &containers_type, "0f 0004 01 00000001 00", "49 1e 00", "a type id is invalid" },
    { &containers_type, "0d 0008 07 02 00000001 0000", "8b 01 f1 0000", "a type id is invalid" },
    { &containers_type, "0d 0008 0b ff 00000001 0000", "8b 01 80 0000", "a type id is invalid" },
};

START_TEST(bad_sizes_and_types_are_refused_before_any_allocation) {
    for (protocol = SPRY_PROTOCOL_BINARY; protocol <= SPRY_PROTOCOL_COMPACT; protocol++) {
        SpryBytes bytes = hex_by_protocol(malformed[_i].binary, malformed[_i].compact);
        assert_decoding_fails(malformed[_i].type, bytes, malformed[_i].why);
        assert_decoding_fails(&empty_type, bytes, malformed[_i].why);
        ck_assert_int_eq(fault_of(malformed[_i].type, bytes, 1), fault_of(malformed[_i].type, bytes, 0));
    }
}
END_TEST

static const char *const oversized_varints[] = {
    "34 808004 00",                 /* i16 */
    "45 8080808010 00",             /* i32 */
    "56 80808080808080808002 00",   /* i64 */
    "56 8080808080808080808000 00", /* Eleven bytes. */
    "78 8080808010 00",             /* A size. */
    "05 808004 00 00",              /* A field id. */
};

START_TEST(a_varint_must_fit_its_type) {
    protocol = SPRY_PROTOCOL_COMPACT;
    assert_decoding_fails(&scalars_type, hex(oversized_varints[_i]), "a varint is too long");
    assert_decoding_fails(&empty_type, hex(oversized_varints[_i]), "a varint is too long");
}
END_TEST

static const struct {
    const SpryType *type;
    const char *name;
} nestings[] = {
    { &tree_type, "structs" }, { &tree_type, "lists" },   { &tree_type, "maps" },
    { &tree_type, "sets" },    { &tower_type, "towers" }, { &tower_type, "spires" },
};

static SpryBytes nested(const char *prefix, size_t nesting, int depth) {
    g_autofree char *name = g_strdup_printf("%s%s-%d", prefix, nestings[nesting].name, depth);
    return sample(name);
}

START_TEST(depth_64_is_read_and_65_is_not_even_skipped) {
    protocol = (SpryProtocol)_i;
    for (size_t i = 0; i < G_N_ELEMENTS(nestings); i++) {
        decoded(nestings[i].type, nested("", i, 64));
        decoded(&empty_type, nested("", i, 64));
        assert_decoding_fails(nestings[i].type, nested("", i, 65), "depth limit of 64");
        assert_decoding_fails(&empty_type, nested("", i, 65), "depth limit of 64");
    }
}
END_TEST

START_TEST(the_deepest_values_are_written_copied_compared_and_printed) {
    protocol = (SpryProtocol)_i;
    for (size_t i = 0; i < G_N_ELEMENTS(nestings); i++) {
        const SpryType *type = nestings[i].type;
        const void *value = decoded(type, nested("", i, 64));
        ck_assert(spry_value_equal(type, value, decoded(type, encoded(type, spry_value_copy(type, value, arena)))));
        g_autofree char *text = spry_value_to_string(type, value);
        ck_assert(g_str_has_suffix(text, "}"));
    }
}
END_TEST

/* Gives the measurer a little more of the message each time. */
static SpryFaultCause measuring_fault(SpryBytes message) {
    SpryExtent extent = { 0 };
    SpryReader in;
    size_t len = 0;
    do {
        len = MIN(len + 7, message.len);
        in = spry_reader((SpryBytes){ message.data, len }, NULL, 0);
    } while (!spry_codec(protocol)->measure(&in, &extent) && len < message.len);
    ck_assert(in.fault.cause || extent.len == message.len);
    spry_extent_clear(&extent);
    return in.fault.cause;
}

START_TEST(depth_64_is_measured_and_65_is_not) {
    protocol = (SpryProtocol)_i;
    for (size_t i = 0; i < G_N_ELEMENTS(nestings); i++) {
        ck_assert_int_eq(measuring_fault(nested("call-", i, 64)), SPRY_FAULT_NONE);
        ck_assert_int_eq(measuring_fault(nested("call-", i, 65)), SPRY_FAULT_TOO_DEEP);
    }
}
END_TEST

static void *skip_all(void *bytes) {
    return GINT_TO_POINTER(fault_of(&empty_type, *(const SpryBytes *)bytes, 0));
}

/* Any peer can send fields that the IDL lacks. */
START_TEST(skipping_the_deepest_value_takes_little_stack) {
    protocol = (SpryProtocol)_i;
    SpryBytes bytes = sample("spires-64");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    size_t size = SPRY_EXACT_ALLOCATIONS ? 1 << 20 : 160 << 10; /* AddressSanitizer pads every frame. */
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, size), 0);
    pthread_t thread;
    void *fault;
    ck_assert_int_eq(pthread_create(&thread, &attributes, skip_all, &bytes), 0);
    pthread_join(thread, &fault);
    pthread_attr_destroy(&attributes);
    ck_assert_int_eq(GPOINTER_TO_INT(fault), SPRY_FAULT_NONE);
}
END_TEST

START_TEST(what_is_too_deep_to_read_is_not_written) {
    protocol = (SpryProtocol)_i;
    Tree trees[SPRY_MAX_DEPTH + 1] = { 0 };
    for (size_t i = 1; i < G_N_ELEMENTS(trees); i++)
        trees[i - 1].next = &trees[i];
    decoded(&tree_type, encoded(&tree_type, &trees[1]));
    assert_encoding_fails(&tree_type, &trees[0], "depth limit of 64");

    Tree cycle = { .listed = { &cycle, 1 } };
    assert_encoding_fails(&tree_type, &cycle, "depth limit of 64");
}
END_TEST

START_TEST(the_decoded_size_is_limited_to_the_byte) {
    protocol = (SpryProtocol)_i;
    size_t needed = sizeof(int32_t) + sizeof "note";
    ck_assert_int_eq(fault_of(&order_type, sample("order"), needed), SPRY_FAULT_NONE);
    ck_assert_int_eq(fault_of(&order_type, sample("order"), needed - 1), SPRY_FAULT_DECODED_TOO_LARGE);
    ck_assert_int_eq(fault_of(&tree_type, sample("structs-64"), 62 * sizeof(Tree)), SPRY_FAULT_DECODED_TOO_LARGE);
}
END_TEST

START_TEST(by_default_a_swarm_of_empty_structs_is_too_large) {
    protocol = (SpryProtocol)_i;
    SpryBytes start = hex_by_protocol("0f 0001 0c 00100000", "19 fc 808040");
    size_t len = start.len + (1 << 20) + 1;
    SpryBytes swarm = { memcpy(spry_arena_alloc(arena, len, 1), start.data, start.len), len };
    ck_assert_int_eq(fault_of(&crowd_type, swarm, 0), SPRY_FAULT_DECODED_TOO_LARGE);
    decoded(&empty_type, swarm);
}
END_TEST

START_TEST(a_value_that_cannot_be_encoded_names_its_field) {
    protocol = (SpryProtocol)_i;
    assert_encoding_fails(&everything_type, &(Everything){ .scalars.text = { NULL, 1 } },
                          "cannot encode Everything: a pointer is NULL where a value is needed, at Scalars.text");
    assert_encoding_fails(&containers_type, &(Containers){ .rows = { NULL, 1 } }, "NULL where a value is needed");
    assert_encoding_fails(&containers_type, &(Containers){ .routes = { NULL, 1 } }, "NULL where a value is needed");
    assert_encoding_fails(&scalars_type, &(Scalars){ .text = { "", SIZE_MAX } }, "over the 1 GiB");
    assert_encoding_fails(&scalars_type, &(Scalars){ .text = { "", SPRY_MAX_FRAME } }, "over the 1 GiB");
    assert_encoding_fails(&choices_type, &(Choices){ .plain.which = 99 }, "names no member, at Choices.plain");
    assert_encoding_fails(&decision_type, &(Decision){ 0 }, "a required field is missing, at Decision.choice");
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_codec_test(tests, truncation_at_any_byte_is_noticed);
    tcase_add_loop_test(tests, bad_sizes_and_types_are_refused_before_any_allocation, 0, G_N_ELEMENTS(malformed));
    tcase_add_loop_test(tests, a_varint_must_fit_its_type, 0, G_N_ELEMENTS(oversized_varints));
    add_codec_test(tests, depth_64_is_read_and_65_is_not_even_skipped);
    add_codec_test(tests, the_deepest_values_are_written_copied_compared_and_printed);
    add_protocol_test(tests, depth_64_is_measured_and_65_is_not);
    add_codec_test(tests, skipping_the_deepest_value_takes_little_stack);
    add_codec_test(tests, what_is_too_deep_to_read_is_not_written);
    add_codec_test(tests, the_decoded_size_is_limited_to_the_byte);
    add_protocol_test(tests, by_default_a_swarm_of_empty_structs_is_too_large);
    add_codec_test(tests, a_value_that_cannot_be_encoded_names_its_field);
}
