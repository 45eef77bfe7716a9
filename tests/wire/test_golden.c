/* Values that spry and Apache's library must write as the same bytes, and read back from them. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/values.h"

#include <float.h>
#include <math.h>

#define ITEMS(type, ...)                                                                                               \
    { (const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ }) / sizeof(type) }

static void assert_golden(const SpryType *type, const void *value, SpryBytes bytes) {
    assert_bytes_equal(encoded(type, value), bytes);
    ck_assert(values_equal(type, decoded(type, bytes), value));
}

START_TEST(scalars_at_their_bounds) {
    protocol = (SpryProtocol)_i;
    Scalars lowest = {
        .tiny = INT8_MIN,
        .small = INT16_MIN,
        .medium = INT32_MIN,
        .large = INT64_MIN,
        .real = -DBL_MAX,
        .colour = (Colour)INT32_MIN,
    };
    assert_golden(&scalars_type, &lowest, sample("lowest"));

    Scalars highest = {
        .flag = true,
        .tiny = INT8_MAX,
        .small = INT16_MAX,
        .medium = INT32_MAX,
        .large = INT64_MAX,
        .real = DBL_MAX,
        .text = SPRY_STR("né\0€"),
        .blob = ITEMS(uint8_t, 0, 0xff, 0x80),
        .colour = COLOUR_GREEN,
    };
    assert_golden(&scalars_type, &highest, sample("highest"));
    assert_golden(&empty_type, &(Empty){ 0 }, sample("empty"));
}
END_TEST

START_TEST(containers_of_every_type) {
    protocol = (SpryProtocol)_i;
    int64_t powers[2 * 63];
    for (size_t i = 0; i < G_N_ELEMENTS(powers); i++)
        powers[i] = (i % 2 ? -1 : 1) * (INT64_C(1) << i / 2);
    g_autofree char *long_text = g_strnfill(128, 'x');

    Containers full = {
        .flags = ITEMS(bool, true, false, false, true),
        .tinies = ITEMS(int8_t, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6),
        .smalls = ITEMS(int16_t, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7),
        .mediums = ITEMS(int32_t, -1, 63, 64, -64, -65, 8191, 8192),
        .larges = { powers, G_N_ELEMENTS(powers) },
        .reals = ITEMS(double, 1.0, -0.0, DBL_TRUE_MIN, INFINITY, -INFINITY, NAN),
        .texts = ITEMS(SpryStr, { 0 }, SPRY_STR("a"), spry_str(long_text)),
        .switches = ITEMS(SpryStrBoolEntry, { SPRY_STR("on"), true }, { SPRY_STR("off"), false }),
        .rows = ITEMS(SpryI32List, { 0 }, ITEMS(int32_t, 1, 2)),
        .routes =
            ITEMS(PointPointListEntry, { { .x = 1, .y = 2 }, ITEMS(Point, { .x = 3, .y = 4 }, { .x = 5, .y = 6 }) }),
    };
    assert_golden(&containers_type, &full, sample("full"));
    assert_golden(&containers_type, &(Containers){ 0 }, sample("bare"));
}
END_TEST

START_TEST(field_ids_near_far_and_negative) {
    protocol = (SpryProtocol)_i;
    Ids ids = {
        .minus_one = 1, .minus_two = 2, .near = true, .nested = { .x = 3, .y = 4 }, .after_nested = 5, .last = 6
    };
    assert_golden(&ids_type, &ids, sample("ids"));
}
END_TEST

START_TEST(optional_fields_are_written_only_when_set) {
    protocol = (SpryProtocol)_i;
    Order order = { .id = 1, .parts = ITEMS(int32_t, 2), .note = SPRY_STR("note"), .weight = 3, .limit = 4 };
    order.has_note = order.has_limit = true;
    assert_golden(&order_type, &order, sample("order"));

    Order plain = { .id = 1, .note = SPRY_STR("unset"), .limit = 4 };
    assert_bytes_equal(encoded(&order_type, &plain), sample("plain-order"));
}
END_TEST

START_TEST(a_union_is_a_struct_with_one_field) {
    protocol = (SpryProtocol)_i;
    assert_golden(&choice_type, &(Choice){ .which = CHOICE_NUMBER, .number = 7 }, sample("number"));
    Choices choices = {
        .plain = { .which = CHOICE_POINT, .point = { .x = 1, .y = 2 } },
        .maybe = { .which = CHOICE_FLAG, .flag = false },
        .has_maybe = true,
    };
    assert_golden(&choices_type, &choices, sample("choices"));
}
END_TEST

#define UUID_HEX "00 11 22 33 44 55 66 77 88 99 aa bb cc dd ee ff"

/* Apache's Python library has no uuid in Debian 12, so these bytes follow the protocols' specifications. */
START_TEST(a_uuid_is_16_bytes_in_network_order) {
    protocol = (SpryProtocol)_i;
    SpryUuid uuid;
    memcpy(uuid.bytes, hex(UUID_HEX).data, sizeof uuid.bytes);
    SpryBytes bytes =
        hex_by_protocol("10 0001" UUID_HEX "0f 0002 10 00000001" UUID_HEX "00", "1d" UUID_HEX "19 1d" UUID_HEX "00");
    assert_golden(&uuids_type, &(Uuids){ .one = uuid, .many = { &uuid, 1 } }, bytes);
    ck_assert_int_eq(((const Point *)decoded(&point_type, bytes))->x, 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_protocol_test(tests, scalars_at_their_bounds);
    add_protocol_test(tests, containers_of_every_type);
    add_codec_test(tests, field_ids_near_far_and_negative);
    add_codec_test(tests, optional_fields_are_written_only_when_set);
    add_codec_test(tests, a_union_is_a_struct_with_one_field);
    add_protocol_test(tests, a_uuid_is_16_bytes_in_network_order);
}
