/* Well-formed bytes from a peer whose IDL differs, and what a decoded value promises. */
#include "shapes.h"
#include "tests/wire/bytes.h"

START_TEST(order_repeats_unknown_fields_and_wrong_types_do_no_harm) {
    protocol = (SpryProtocol)_i;
    static const char *const names[] = { "point-reordered", "point-among-unknown", "point-among-mistyped" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const Point *point = decoded(&point_type, sample(names[i]));
        ck_assert_msg(point->x == 1 && point->y == 2, "%s gave %d, %d", names[i], point->x, point->y);
    }
}
END_TEST

START_TEST(a_container_of_the_wrong_items_is_refused_by_name) {
    protocol = (SpryProtocol)_i;
    static const struct {
        const SpryType *type;
        const char *sample, *field;
    } cases[] = {
        { &containers_type, "wrong-larges", "Containers.larges" },
        { &containers_type, "wrong-texts", "Containers.texts" },
        { &containers_type, "wrong-switches-key", "Containers.switches" },
        { &containers_type, "wrong-switches-value", "Containers.switches" },
        { &containers_type, "wrong-rows", "Containers.rows" },
        { &containers_type, "wrong-routes", "Containers.routes" },
        { &everything_type, "within-wrong", "Containers.larges" },
        { &order_type, "order-mistyped-parts", "Order.parts" },
        { &choice_type, "choice-of-wrong-items", "Choice.numbers" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *why = g_strconcat("a container holds items of the wrong type, at ", cases[i].field, NULL);
        assert_decoding_fails(cases[i].type, sample(cases[i].sample), why);
    }
}
END_TEST

START_TEST(an_empty_container_may_name_any_types) {
    protocol = (SpryProtocol)_i;
    const Containers *value = decoded(&containers_type, sample("containers-mistyped"));
    ck_assert_uint_eq(value->flags.len + value->larges.len + value->texts.len + value->switches.len, 0);
    ck_assert(value->mediums.len == 1 && value->mediums.items[0] == 1);
    ck_assert(value->rows.len == 1 && value->rows.items[0].len == 0);
}
END_TEST

/* The sample's required list is empty and names another item type, which is no mismatch. */
START_TEST(absent_fields_have_their_defaults) {
    protocol = (SpryProtocol)_i;
    const Order *order = decoded(&order_type, sample("order-least"));
    ck_assert(order->id == 1 && order->weight == 7 && order->limit == 5 && !order->has_note);
    ck_assert_pstr_eq(order->note.data, "");

    const Everything *everything = decoded(&everything_type, sample("empty"));
    ck_assert_pstr_eq(everything->scalars.text.data, "");
}
END_TEST

START_TEST(a_missing_required_field_is_named) {
    protocol = (SpryProtocol)_i;
    assert_decoding_fails(&order_type, sample("order-without-id"), "a required field is missing, at Order.id");
    assert_decoding_fails(&order_type, sample("order-mistyped-id"), "a required field is missing, at Order.id");
    assert_decoding_fails(&order_type, sample("order-with-id-twice"), "a required field is missing, at Order.parts");
    assert_decoding_fails(&everything_type, hex_by_protocol("0f 0005 0c 00000001 00 00", "59 1c 00 00"),
                          "cannot decode Everything: a required field is missing, at Order.id");
}
END_TEST

START_TEST(required_fields_are_tracked_past_64) {
    protocol = (SpryProtocol)_i;
    SpryField fields[130];
    for (unsigned i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = (SpryField){ i == 128 ? "absent" : "present", &spry_i32_type, .offset = 4 * i,
                                 .id = (int16_t)(i + 1), .flags = SPRY_FIELD_REQUIRED };
    SpryType wide = { SPRY_KIND_STRUCT, sizeof(int32_t[130]), "Wide", .count = 130, .required = 130, .fields = fields };

    ck_assert_int_eq(((const int32_t *)decoded(&wide, sample("wide")))[129], 129);
    assert_decoding_fails(&wide, sample("wide-without-129"), "at Wide.absent");
}
END_TEST

static void assert_reads_as(const SpryType *type, const char *name, const char *expected) {
    g_autofree char *text = spry_value_to_string(type, decoded(type, sample(name)));
    ck_assert_str_eq(text, expected);
}

START_TEST(a_union_holds_the_member_that_was_chosen) {
    protocol = (SpryProtocol)_i;
    assert_reads_as(&preset_type, "preset-flag", "Preset{flag: true}");
    assert_reads_as(&preset_type, "preset-false", "Preset{flag: false}");
    assert_reads_as(&preset_type, "preset-text", "Preset{text: \"chosen\"}");
    assert_reads_as(&preset_type, "preset-alone", "Preset{n: 1}");
    assert_reads_as(&preset_type, "empty", "Preset{n: 1}");
    assert_reads_as(&listed_type, "listed-point", "Listed{point: Point{x: 1, y: 2}}");
    assert_reads_as(&choice_type, "choice-then-mistyped", "Choice{number: 7}");
    assert_reads_as(&choice_type, "empty", "Choice{}");
}
END_TEST

START_TEST(a_union_with_two_chosen_members_is_refused) {
    protocol = (SpryProtocol)_i;
    assert_decoding_fails(&choice_type, sample("choice-twice"), "a union has more than one member, at Choice.text");
    assert_decoding_fails(&preset_type, sample("preset-changed-last"), "more than one member, at Preset.n");
    assert_decoding_fails(&preset_type, sample("preset-changed-first"), "more than one member, at Preset.text");
    assert_decoding_fails(&preset_type, sample("preset-and-two"), "more than one member, at Preset.text");
    assert_decoding_fails(&listed_type, sample("listed-changed"), "more than one member, at Listed.names");
}
END_TEST

START_TEST(an_unknown_member_does_not_read_as_the_default) {
    protocol = (SpryProtocol)_i;
    const Preset *alone = decoded(&preset_type, sample("preset-unknown"));
    const Preset *beside = decoded(&preset_type, sample("preset-and-unknown"));
    ck_assert(alone->which == PRESET_UNSET && beside->which == PRESET_UNSET);
    assert_bytes_equal(encoded(&preset_type, beside),
                       sample(protocol == SPRY_PROTOCOL_JSON ? "empty" : "preset-unknown"));
}
END_TEST

/* Java's reader loses its place at a union with no member. */
START_TEST(a_union_is_passed_on_with_its_unknown_member_or_not_at_all) {
    protocol = (SpryProtocol)_i;
    const Choices *choices = decoded(&choices_type, sample("choices-unknown"));
    ck_assert(!choices->plain.which && !choices->maybe.which);
    SpryBytes expected = sample(protocol == SPRY_PROTOCOL_JSON ? "empty" : "choices-unknown");
    assert_bytes_equal(encoded(&choices_type, choices), expected);
    assert_bytes_equal(encoded(&fork_type, decoded(&fork_type, sample("choices-unknown"))), expected);
}
END_TEST

START_TEST(compact_bools_are_read_in_each_form_that_apache_has_written) {
    protocol = SPRY_PROTOCOL_COMPACT;
    const Containers *value = decoded(&containers_type, hex(_i ? "19 31 01 02 00 00" : "19 32 01 02 00 00"));
    ck_assert_uint_eq(value->flags.len, 3);
    ck_assert(value->flags.items[0] && !value->flags.items[1] && !value->flags.items[2]);
}
END_TEST

START_TEST(a_decoded_value_outlives_its_bytes) {
    protocol = (SpryProtocol)_i;
    SpryBytes bytes = sample("highest");
    const Scalars *value = decoded(&scalars_type, bytes);
    memset((void *)bytes.data, '!', bytes.len);
    ck_assert_mem_eq(value->text.data, "né\0€", sizeof "né\0€");
    assert_bytes_equal(value->blob, hex("00 ff 80"));
}
END_TEST

START_TEST(a_calls_binaries_point_into_its_message) {
    protocol = (SpryProtocol)_i;
    SpryBytes bytes = sample("highest");
    SpryReader in = spry_reader(bytes, arena, 0);
    Scalars value;
    ck_assert(spry_codec(protocol)->read(&in, &scalars_type, &value));
    ck_assert_ptr_eq(value.blob.data, memmem(bytes.data, bytes.len, "\0\xff\x80", 3));
}
END_TEST

START_TEST(bytes_after_a_value_are_an_error_unless_asked_about) {
    protocol = (SpryProtocol)_i;
    SpryBytes bytes = hex_by_protocol("08 0001 00000007 00 ffff", "15 0e 00 ffff");
    assert_decoding_fails(&point_type, bytes, "2 bytes follow its end");

    Point point;
    size_t used;
    ck_assert(spry_decode(&point_type, bytes, protocol, arena, &point, &used, NULL));
    ck_assert(point.x == 7 && used == bytes.len - 2);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_codec_test(tests, order_repeats_unknown_fields_and_wrong_types_do_no_harm);
    add_codec_test(tests, a_container_of_the_wrong_items_is_refused_by_name);
    add_codec_test(tests, an_empty_container_may_name_any_types);
    add_codec_test(tests, absent_fields_have_their_defaults);
    add_protocol_test(tests, a_missing_required_field_is_named);
    add_codec_test(tests, required_fields_are_tracked_past_64);
    add_codec_test(tests, a_union_holds_the_member_that_was_chosen);
    add_codec_test(tests, a_union_with_two_chosen_members_is_refused);
    add_codec_test(tests, an_unknown_member_does_not_read_as_the_default);
    add_codec_test(tests, a_union_is_passed_on_with_its_unknown_member_or_not_at_all);
    tcase_add_loop_test(tests, compact_bools_are_read_in_each_form_that_apache_has_written, 0, 2);
    add_codec_test(tests, a_decoded_value_outlives_its_bytes);
    add_protocol_test(tests, a_calls_binaries_point_into_its_message);
    add_protocol_test(tests, bytes_after_a_value_are_an_error_unless_asked_about);
}
