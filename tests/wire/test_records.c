/* What spry_encode and spry_decode do for a program that keeps values in files. */
#include "shapes.h"
#include "tests/wire/bytes.h"

static bool write_points(GByteArray *file, const Point *points, size_t count, GError **error) {
    for (size_t i = 0; i < count; i++)
        if (!spry_encode_append(&point_type, &points[i], SPRY_PROTOCOL_COMPACT, NULL, file, error))
            return false;
    return true;
}

static int sum;

static void take(const Point *point) {
    sum += point->x + point->y;
}

static char *read_points(const GByteArray *file) {
    for (size_t at = 0, used = 0; at < file->len; at += used) {
        g_autoptr(GError) error = NULL;
        SpryBytes rest = { file->data + at, file->len - at };
        Point point;
        if (!spry_decode(&point_type, rest, SPRY_PROTOCOL_COMPACT, arena, &point, &used, &error)) {
            if (g_error_matches(error, SPRY_ERROR, SPRY_ERROR_TRUNCATED))
                return g_strdup_printf("the record at byte %zu is incomplete", at);
            return g_strdup_printf("the file is damaged near byte %zu", at + spry_error_offset(error));
        }
        take(&point);
        spry_arena_clear(arena);
    }
    return NULL;
}

START_TEST(a_torn_file_is_told_from_a_damaged_one) {
    g_autoptr(GByteArray) file = g_byte_array_new();
    ck_assert(write_points(file, (Point[]){ { .x = 1, .y = 2 }, { .x = 3, .y = 4 }, { .x = 5, .y = 6 } }, 3, NULL));
    assert_bytes_equal((SpryBytes){ file->data, file->len }, hex("1502150400 1506150800 150a150c00"));
    ck_assert_ptr_null(read_points(file));
    ck_assert_int_eq(sum, 21);

    g_autofree char *torn = read_points(g_byte_array_set_size(file, 13));
    ck_assert_str_eq(torn, "the record at byte 10 is incomplete");
    file->data[7] = 0x1f;
    g_autofree char *damaged = read_points(file);
    ck_assert_str_eq(damaged, "the file is damaged near byte 8");
}
END_TEST

static void expect(GError **error, SpryErrorCode code, const char *text) {
    ck_assert_msg(g_error_matches(*error, SPRY_ERROR, (int)code), "%s", *error ? (*error)->message : "no error");
    assert_contains((*error)->message, text);
    g_clear_error(error);
}

START_TEST(every_cut_is_a_truncation) {
    protocol = (SpryProtocol)_i;
    SpryBytes whole = sample("full");
    for (size_t len = 0; len < whole.len; len++) {
        GError *error = NULL;
        ck_assert(!spry_decode(&containers_type, copy_bytes(whole.data, len), protocol, arena, &(Containers){ 0 }, NULL,
                               &error));
        ck_assert_uint_le(spry_error_offset(error), len);
        expect(&error, SPRY_ERROR_TRUNCATED, "at byte");
    }
}
END_TEST

static size_t offset_of_damage(const SpryType *type, SpryBytes bytes, const char *why) {
    GError *error = NULL;
    ck_assert(!spry_decode(type, bytes, protocol, arena, spry_arena_alloc(arena, 1, type->size), NULL, &error));
    size_t offset = spry_error_offset(error);
    expect(&error, SPRY_ERROR_PROTOCOL, why);
    return offset;
}

/* The zeroes after it keep the compiled decoders at work. */
START_TEST(damage_has_its_offset_at_any_depth) {
    protocol = (SpryProtocol)_i;
    bool is_binary = protocol == SPRY_PROTOCOL_BINARY;
    SpryBytes nested = hex_by_protocol("0f0002 0c00000002 00 0c0001 630001 00000000000000000000000000000000",
                                       "29 2c 00 1c 1f 00000000000000000000000000000000");
    ck_assert_uint_eq(offset_of_damage(&tree_type, nested, "a type id is invalid, at Tree.next, at byte"),
                      is_binary ? 15 : 5);
    SpryBytes huge = hex_by_protocol("0b0007 7fffffff 00", "78 ffffffff07 00");
    ck_assert_uint_eq(offset_of_damage(&scalars_type, huge, "beyond the end"), is_binary ? 7 : 6);
    ck_assert_uint_eq(offset_of_damage(&empty_type, hex("00 0000"), "2 bytes follow its end"), 1);
    ck_assert_uint_eq(spry_error_offset(NULL), SIZE_MAX);
}
END_TEST

START_TEST(sparse_items_decode_by_default_and_within_a_bound) {
    protocol = SPRY_PROTOCOL_COMPACT;
    const SpryType wide = { SPRY_KIND_STRUCT, 256, "Wide", .count = point_type.count, .fields = point_type.fields };
    const SpryType list = { SPRY_KIND_LIST, sizeof(SprySpan), .item = &wide };
    const SpryField items = { .name = "items", .type = &list, .id = 1 };
    const SpryType bag = { SPRY_KIND_STRUCT, sizeof(SprySpan), "Bag", .count = 1, .fields = &items };

    g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), hex("19 fc a08d06").data, 5);
    for (int i = 0; i < 100000; i++)
        g_byte_array_append(file, (const uint8_t *)"\x15\x02", 3); /* One field, and the item's end. */
    g_byte_array_append(file, (const uint8_t *)"", 1);
    SpryBytes bytes = { file->data, file->len };
    ck_assert_uint_gt((size_t)100000 * wide.size, spry_decode_budget(0, bytes.len));
    ck_assert_uint_eq(((const SprySpan *)decoded(&bag, bytes))->len, 100000);

    GError *error = NULL;
    ck_assert(!spry_decode_with(&bag, bytes, protocol, &SPRY_CODEC_OPTIONS(.max_decoded = 1 << 20), arena,
                                &(SprySpan){ 0 }, NULL, &error));
    expect(&error, SPRY_ERROR_PROTOCOL, "over its limit, at Bag.items, at byte 5; raise max_decoded");

    /* Four million empty members, of which the first is damaged, so that a raised limit touches no memory. */
    SpryBytes swarm = { memcpy(spry_arena_alloc(arena, 5 << 20, 1), hex("19 fc 80808002 1f").data, 7), 5 << 20 };
    assert_decoding_fails(&crowd_type, swarm, "raise max_decoded");
    ck_assert(!spry_decode_with(&crowd_type, swarm, protocol, &SPRY_CODEC_OPTIONS(.max_decoded = SPRY_UNLIMITED), arena,
                                &(Crowd){ 0 }, NULL, &error));
    expect(&error, SPRY_ERROR_PROTOCOL, "a type id is invalid");
}
END_TEST

START_TEST(the_depth_can_be_raised) {
    protocol = (SpryProtocol)_i;
    Tree *chain = spry_arena_alloc(arena, 1024, sizeof *chain), back;
    for (int i = 0; i < 1023; i++)
        chain[i].next = &chain[i + 1];
    const SpryCodecOptions enough = SPRY_CODEC_OPTIONS(.max_depth = 1024), less = SPRY_CODEC_OPTIONS(.max_depth = 1023);
    g_autoptr(GByteArray) file = g_byte_array_new();
    GError *error = NULL;
    ck_assert(!spry_encode_append(&tree_type, chain, protocol, &less, file, &error));
    expect(&error, SPRY_ERROR_PROTOCOL, "over max_depth");
    ck_assert_uint_eq(file->len, 0);
    ck_assert(spry_encode_append(&tree_type, chain, protocol, &enough, file, NULL));

    SpryBytes bytes = { file->data, file->len };
    assert_decoding_fails(&tree_type, bytes, "depth limit of 64");
    ck_assert(!spry_decode_with(&tree_type, bytes, protocol, &less, arena, &back, NULL, &error));
    expect(&error, SPRY_ERROR_PROTOCOL, "over max_depth");
    ck_assert(spry_decode_with(&empty_type, bytes, protocol, &enough, arena, &(Empty){ 0 }, NULL, NULL));
    ck_assert(spry_decode_with(&tree_type, bytes, protocol, &enough, arena, &back, NULL, NULL));
    int depth = 0;
    for (const Tree *tree = &back; tree; tree = tree->next)
        depth++;
    ck_assert_int_eq(depth, 1024);
}
END_TEST

START_TEST(a_bad_argument_sets_the_error) {
    GError *error = NULL;
    Point point = { 0 };
    const SpryProtocol binary = SPRY_PROTOCOL_BINARY;
    ck_assert(!spry_encode(&tree_list_type, &(TreeList){ 0 }, binary, &error));
    expect(&error, SPRY_ERROR_OPTION, "cannot encode a type that is no struct");
    ck_assert(!spry_encode(NULL, &point, binary, &error));
    expect(&error, SPRY_ERROR_OPTION, "no struct");
    ck_assert(!spry_encode(&point_type, NULL, binary, &error));
    expect(&error, SPRY_ERROR_OPTION, "cannot encode Point: the value is NULL");
    ck_assert(!spry_encode(&point_type, &point, (SpryProtocol)9, &error));
    expect(&error, SPRY_ERROR_OPTION, "9 is no SpryProtocol");
    ck_assert(!spry_encode_append(&point_type, &point, binary, NULL, NULL, &error));
    expect(&error, SPRY_ERROR_OPTION, "the buffer is NULL");
    ck_assert(!spry_encode_append(&point_type, &point, binary, NULL, &(GByteArray){ .len = G_MAXUINT - 3 }, &error));
    expect(&error, SPRY_ERROR_PROTOCOL, "over 4 GiB");

    ck_assert(!spry_decode(&spry_i32_type, hex("00"), binary, arena, &point.x, NULL, &error));
    expect(&error, SPRY_ERROR_OPTION, "cannot decode a type that is no struct");
    ck_assert(!spry_decode(&point_type, hex("00"), binary, NULL, &point, NULL, &error));
    expect(&error, SPRY_ERROR_OPTION, "the arena is NULL");
    ck_assert(!spry_decode_with(&point_type, hex("00"), binary, &SPRY_CODEC_OPTIONS(.max_depth = 1025), arena, &point,
                                NULL, &error));
    expect(&error, SPRY_ERROR_OPTION, "max_depth is 1025, and must be at most 1024");
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, a_torn_file_is_told_from_a_damaged_one);
    add_codec_test(tests, every_cut_is_a_truncation);
    add_protocol_test(tests, damage_has_its_offset_at_any_depth);
    tcase_add_test(tests, sparse_items_decode_by_default_and_within_a_bound);
    add_codec_test(tests, the_depth_can_be_raised);
    tcase_add_test(tests, a_bad_argument_sets_the_error);
}
