/* What is particular to the JSON protocol. The tests of all codecs cover the rest. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/values.h"

#include <math.h>

/* For legibility, an apostrophe stands for a quote. No NUL follows the result. */
static SpryBytes json(const char *text) {
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return copy_bytes(quoted, strlen(quoted));
}

static SpryBytes bytes_of(SpryStr text) {
    return (SpryBytes){ (const uint8_t *)text.data, text.len };
}

static SpryBytes replaced(SpryBytes bytes, SpryStr old, const char *with) {
    const uint8_t *found = memmem(bytes.data, bytes.len, old.data, old.len);
    ck_assert_ptr_nonnull(found);
    g_autoptr(GString) text = g_string_new_len((const char *)bytes.data, (gssize)bytes.len);
    g_string_insert(g_string_erase(text, found - bytes.data, (gssize)old.len), found - bytes.data, with);
    return copy_bytes(text->str, text->len);
}

static void assert_golden(const SpryType *type, const void *value, const char *text) {
    assert_bytes_equal(encoded(type, value), json(text));
    ck_assert(values_equal(type, decoded(type, json(text)), value));
}

/* The value is the one that Apache wrote in the binary protocol. */
static void assert_like_apache(const SpryType *type, const char *name, SpryBytes written) {
    protocol = SPRY_PROTOCOL_BINARY;
    const void *value = decoded(type, sample(name));
    protocol = SPRY_PROTOCOL_JSON;
    assert_bytes_equal(encoded(type, value), written);
    ck_assert(values_equal(type, decoded(type, written), value));
    ck_assert(values_equal(type, decoded(type, sample(name)), value));
}

/* Python writes a NUL raw, which is not JSON, and bare words for doubles, which Apache's C++ refuses. */
START_TEST(values_are_written_as_python_writes_them_but_for_its_quirks) {
    assert_like_apache(&scalars_type, "lowest", sample("lowest"));
    assert_like_apache(&containers_type, "bare", sample("bare"));
    assert_like_apache(&scalars_type, "highest", replaced(sample("highest"), SPRY_STR("\0"), "\\u0000"));
    assert_like_apache(&containers_type, "full",
                       replaced(sample("full"), SPRY_STR("inf,-inf,nan"), "\"Infinity\",\"-Infinity\",\"NaN\""));
}
END_TEST

START_TEST(keys_are_quoted_once_unless_they_are_containers) {
    const struct {
        const SpryType *type;
        const void *key;
        const char *text;
    } keys[] = {
        { &spry_bool_type, &(bool){ true }, "'tf','i8',1,{'1'" },
        { &spry_i8_type, &(int8_t){ -1 }, "'i8','i8',1,{'-1'" },
        { &spry_i64_type, &(int64_t){ INT64_MIN }, "'i64','i8',1,{'-9223372036854775808'" },
        { &spry_double_type, &(double){ 0.5 }, "'dbl','i8',1,{'0.5'" },
        { &spry_double_type, &(double){ -INFINITY }, "'dbl','i8',1,{'-Infinity'" },
        { &spry_uuid_type, &(SpryUuid){ { 0xab } }, "'uid','i8',1,{'ab000000-0000-0000-0000-000000000000'" },
        { order_type.fields[1].type, &(SpryI32List){ &(int32_t){ 5 }, 1 }, "'lst','i8',1,{['i32',1,5]" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t entry[24] = { [16] = 7 };
        memcpy(entry, keys[i].key, keys[i].type->size);
        SpryType map = { SPRY_KIND_MAP,          sizeof(SprySpan),           .item = keys[i].type,
                         .value = &spry_i8_type, .entry_size = sizeof entry, .value_offset = 16 };
        SpryType holder = { SPRY_KIND_STRUCT, sizeof(SprySpan), "Holder", .count = 1,
                            .fields = &(SpryField){ "map", &map, .id = 1 } };
        g_autofree char *text = g_strdup_printf("{'1':{'map':[%s:7}]}}", keys[i].text);
        assert_golden(&holder, &(SprySpan){ entry, 1 }, text);
    }
}
END_TEST

START_TEST(a_uuid_is_its_text_form) {
    SpryUuid uuid;
    memcpy(uuid.bytes, hex("00112233 4455 6677 8899 aabbccddeeff").data, sizeof uuid.bytes);
    assert_golden(&uuids_type, &(Uuids){ .one = uuid },
                  "{'1':{'uid':'00112233-4455-6677-8899-aabbccddeeff'},'2':{'lst':['uid',0]}}");
    const Uuids *upper = decoded(&uuids_type, json("{'1':{'uid':'00112233-4455-6677-8899-AABBCCDDEEFF'}}"));
    ck_assert_mem_eq(&upper->one, &uuid, sizeof uuid);
}
END_TEST

START_TEST(text_is_escaped_as_all_of_apaches_libraries_read_it) {
    assert_golden(&choice_type,
                  &(Choice){ .which = CHOICE_TEXT, .text = SPRY_STR("\"\\/\b\f\n\r\t\0\x1f\x7f é😀 \xff") },
                  "{'2':{'str':'\\'\\\\/\\b\\f\\n\\r\\t\\u0000\\u001f\x7f é😀 \xff'}}");
}
END_TEST

static const char *const same_values[][2] = {
    { "\xef\xbb\xbf {\r\n\t'4' : { 'i32' : 1 } ,\n '2': {'i8': 2} }\r\n", "{'4':{'i32':1},'2':{'i8':2}}" },
    { "{'1':{'tf':true}}", "{'1':{'tf':1}}" },
    { "{'1':{'tf':false}}", "{}" },
    { "{'5':{'i64':'9007199254740993'}}", "{'5':{'i64':9007199254740993}}" },
    { "{'6':{'dbl':1.0E21}}", "{'6':{'dbl':1e+21}}" },
    { "{'6':{'dbl':1e-999}}", "{}" },
    { "{'7':{'str':'\\/\\u00E9\\u20ac\\uD83D\\ude00\\u0001\\udbff\\udfff'}}",
      "{'7':{'str':'/é€😀\x01\xf4\x8f\xbf\xbf'}}" },
    { "{'8':{'str':'YQ'}}", "{'8':{'str':'YQ=='}}" },
    { "{'8':{'str':'YWJjZGU'}}", "{'8':{'str':'YWJjZGU='}}" },
    { "{'8':{'str':'\\/\\/8\\u003d'}}", "{'8':{'str':'//8='}}" },
    { "{'9':{'lst':['',0]}}", "{}" },
    { "{'9':{'map':[ 'i8' , 'lst' , 2 , { '1' : [ 'tf' , 1 , 0 ] , '2' : [ 'tf' , 0 ] } ]}}", "{}" },
};

START_TEST(other_spellings_give_the_same_value) {
    ck_assert(values_equal(&scalars_type, decoded(&scalars_type, json(same_values[_i][0])),
                           decoded(&scalars_type, json(same_values[_i][1]))));
}
END_TEST

static const struct {
    const SpryType *type;
    const char *text, *why;
} malformed[] = {
    { &point_type, "{'x':1}", "not in Thrift's JSON form" },
    { &point_type, "{'1':1}", "not in Thrift's JSON form" },
    { &point_type, "{'1':{'i32':1},}", "not in Thrift's JSON form" },
    { &point_type, "{,'1':{'i32':1}}", "not in Thrift's JSON form" },
    { &point_type, "{'1':{'i32':1}'2':{'i32':1}}", "not in Thrift's JSON form" },
    { &point_type, "{'1':{'i32':1 2}}", "not in Thrift's JSON form" },
    { &point_type, "{'1':{'i32':''}}", "not in Thrift's JSON form" },
    { &point_type, "{'32768':{'i32':1}}", "not in Thrift's JSON form" },
    { &point_type, "{'1':{'i3':1}}", "a type id is invalid" },
    { &point_type, "{'1':{'':1}}", "a type id is invalid" },
    { &containers_type, "{'4':{'lst':['i322',1,1]}}", "a type id is invalid" },
    { &containers_type, "{'4':{'lst':['i32',-1]}}", "a size is negative" },
    { &containers_type, "{'4':{'lst':['i32',2147483647,1]}}", "a size goes beyond the end" },
    { &containers_type, "{'8':{'map':['str','tf',2147483647,{}]}}", "a size goes beyond the end" },
    { &containers_type, "{'4':{'lst':['i32',2,1]}}", "where its count says" },
    { &containers_type, "{'4':{'lst':['i32',1,1,2]}}", "where its count says" },
    { &containers_type, "{'8':{'map':['str','tf',2,{'a':1}]}}", "where its count says" },
    { &containers_type, "{'8':{'map':['str','tf',1,{'a':1,'b':1}]}}", "where its count says" },
    { &scalars_type, "{'1':{'tf':2}}", "a number is malformed" },
    { &scalars_type, "{'2':{'i8':128}}", "a number is malformed" },
    { &scalars_type, "{'3':{'i16':-32769}}", "a number is malformed" },
    { &scalars_type, "{'4':{'i32':2147483648}}", "a number is malformed" },
    { &scalars_type, "{'4':{'i32':1.5}}", "a number is malformed" },
    { &scalars_type, "{'4':{'i32':-}}", "a number is malformed" },
    { &scalars_type, "{'5':{'i64':9223372036854775808}}", "a number is malformed" },
    { &scalars_type, "{'5':{'i64':-9223372036854775809}}", "a number is malformed" },
    { &scalars_type, "{'6':{'dbl':1e999}}", "a number is malformed" },
    { &scalars_type, "{'6':{'dbl':0x10}}", "a number is malformed" },
    { &scalars_type, "{'6':{'dbl':null}}", "a number is malformed" },
    { &scalars_type, "{'7':{'str':'\\x41'}}", "an invalid escape" },
    { &scalars_type, "{'7':{'str':'\\u00g0'}}", "an invalid escape" },
    { &scalars_type, "{'7':{'str':'\\ud83d'}}", "half a surrogate pair" },
    { &scalars_type, "{'7':{'str':'\\ud83d\\u0041'}}", "half a surrogate pair" },
    { &scalars_type, "{'7':{'str':'\\ude00'}}", "half a surrogate pair" },
    { &uuids_type, "{'1':{'uid':'00112233-4455-6677-8899-aabbccddeef'}}", "a uuid is not" },
    { &uuids_type, "{'1':{'uid':'00112233-4455-6677-8899-aabbccddeefg'}}", "a uuid is not" },
    { &uuids_type, "{'1':{'uid':'00112233-4455-6677-88990aabbccddeeff'}}", "a uuid is not" },
};

START_TEST(bad_text_is_refused_when_read_and_when_skipped) {
    assert_decoding_fails(malformed[_i].type, json(malformed[_i].text), malformed[_i].why);
    assert_decoding_fails(&empty_type, json(malformed[_i].text), malformed[_i].why);
}
END_TEST

START_TEST(a_binary_must_be_base64) {
    static const char *const texts[] = { "Y",        "YWJjZ", "YQ===", "YWJj=",   "=",
                                         "YQ==YQ==", "Y Q=",  "-_8=",  "k000001", "YR==" };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *text = g_strdup_printf("{'8':{'str':'%s'}}", texts[i]);
        assert_decoding_fails(&scalars_type, json(text), "not in base64, at Scalars.blob");
    }
}
END_TEST

START_TEST(a_number_may_have_400_characters) {
    g_autofree char *longest = g_strdup_printf("{'6':{'dbl':%0400d}}", 7);
    g_autofree char *longer = g_strdup_printf("{'6':{'dbl':%0401d}}", 7);
    ck_assert_double_eq(((const Scalars *)decoded(&scalars_type, json(longest)))->real, 7);
    assert_decoding_fails(&scalars_type, json(longer), "over 400 characters");
}
END_TEST

START_TEST(a_cut_within_an_escape_is_a_truncation) {
    SpryBytes whole = json("{ '7':{'str':'\\n\\u00e9\\ud83d\\ude00'}, '6':{'dbl':'-Infinity'} }");
    for (size_t len = 0; len < whole.len; len++)
        assert_decoding_fails(&scalars_type, copy_bytes(whole.data, len), "truncated");
}
END_TEST

static SpryFaultCause strict_fault(const SpryType *type, const char *text) {
    SpryReader in = spry_reader(json(text), arena, 0);
    in.strict = true;
    in.max_entries = 1;
    return spry_json_codec.read(&in, type, spry_arena_alloc(arena, 1, type->size)) ? SPRY_FAULT_NONE : in.fault.cause;
}

START_TEST(a_strict_reader_refuses_what_stock_stubs_cannot_take) {
    ck_assert_int_eq(strict_fault(&containers_type, "{'7':{'set':['str',1,'a']}}"), SPRY_FAULT_NONE);
    ck_assert_int_eq(strict_fault(&containers_type, "{'7':{'set':['str',2,'a','b']}}"), SPRY_FAULT_TOO_MANY_ENTRIES);
    ck_assert_int_eq(strict_fault(&containers_type, "{'7':{'set':['i8',1,1]}}"), SPRY_FAULT_WRONG_ITEM_TYPE);
    ck_assert_int_eq(strict_fault(&tree_type, "{'1':{'rec':{}},'1':{'rec':{}}}"), SPRY_FAULT_REPEATED_FIELD);
}
END_TEST

static SpryBytes message(const SpryMessageHeader *header, const Point *point) {
    SpryBuffer buffer = { 0 };
    SpryWriter out = { .buffer = &buffer };
    ck_assert(spry_json_codec.write_header(&out, header) && spry_json_codec.write(&out, &point_type, point));
    SpryBytes bytes = copy_bytes(buffer.data, buffer.len);
    spry_buffer_clear(&buffer);
    return bytes;
}

/* Reads a message as the server does, and writes it again. */
static SpryBytes echoed(SpryBytes bytes) {
    SpryReader in = spry_reader(bytes, NULL, 0);
    SpryMessageHeader header;
    Point point;
    ck_assert(spry_json_codec.read_header(&in, &header));
    SpryReader body = spry_reader((SpryBytes){ in.at, spry_reader_left(&in) }, arena, 0);
    ck_assert(spry_json_codec.read(&body, &point_type, &point));
    ck_assert_int_eq(*body.at, ']');
    return message(&header, &point);
}

static void assert_message(const char *name, SpryMessageHeader header) {
    SpryBytes framed = sample(name), bytes = copy_bytes(framed.data + 4, framed.len - 4);
    assert_bytes_equal(message(&header, &(Point){ .x = 1, .y = 2 }), bytes);
    assert_bytes_equal(echoed(bytes), bytes);
}

START_TEST(messages_are_apaches) {
    assert_message("framed-call", (SpryMessageHeader){ SPRY_STR("move"), SPRY_MESSAGE_CALL, INT32_MAX });
    assert_message("framed-reply", (SpryMessageHeader){ { 0 }, SPRY_MESSAGE_REPLY, 0 });
    assert_message("framed-oneway", (SpryMessageHeader){ SPRY_STR("Map:move"), SPRY_MESSAGE_ONEWAY, -1 });
    assert_bytes_equal(echoed(json("\xef\xbb\xbf [ 1 , 'a' , 1 , 7 , { } ]\n")),
                       json("[1,'a',1,7,{'1':{'i32':0},'2':{'i32':0}}]"));
}
END_TEST

static SpryFaultCause header_fault(SpryBytes bytes) {
    SpryReader in = spry_reader(bytes, NULL, 0);
    return spry_json_codec.read_header(&in, &(SpryMessageHeader){ 0 }) ? SPRY_FAULT_NONE : in.fault.cause;
}

START_TEST(a_bad_header_is_refused) {
    SpryBytes whole = json("[1,'move',1,-12,");
    for (size_t len = 0; len < whole.len; len++)
        ck_assert_int_eq(header_fault(copy_bytes(whole.data, len)), SPRY_FAULT_TRUNCATED);
    ck_assert_int_eq(header_fault(whole), SPRY_FAULT_NONE);
    ck_assert_int_eq(header_fault(json("[2,'move',1,0,{}]")), SPRY_FAULT_BAD_VERSION);
    ck_assert_int_eq(header_fault(json("[1,move,1,0,{}]")), SPRY_FAULT_BAD_JSON);
    ck_assert_int_eq(header_fault(json("[1,'move',1,2147483648,{}]")), SPRY_FAULT_BAD_NUMBER);
}
END_TEST

START_TEST(any_name_stays_text) {
    SpryBytes escaped = json("[1,'é\\',3,0,\\\\\\ud83d\\ude00',1,0,{'1':{'i32':0},'2':{'i32':0}}]");
    assert_bytes_equal(echoed(escaped), escaped);

    SpryBytes raw = bytes_of(SPRY_STR("\"]\n\0\xff\xed\xa0\x80\\u1\\\xe2"));
    raw = copy_bytes(raw.data, raw.len);
    assert_bytes_equal(
        message(&(SpryMessageHeader){ { (const char *)raw.data, raw.len }, SPRY_MESSAGE_CALL, 0 }, &(Point){ 0 }),
        json("[1,'\\']\\n\\u0000\\ufffd\\ufffd\\ufffd\\ufffd\\\\u1\\\\\\ufffd',1,0,"
             "{'1':{'i32':0},'2':{'i32':0}}]"));
}
END_TEST

static void use_json(void) {
    protocol = SPRY_PROTOCOL_JSON;
}

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_checked_fixture(tests, use_json, NULL);
    tcase_add_test(tests, values_are_written_as_python_writes_them_but_for_its_quirks);
    tcase_add_test(tests, keys_are_quoted_once_unless_they_are_containers);
    tcase_add_test(tests, a_uuid_is_its_text_form);
    tcase_add_test(tests, text_is_escaped_as_all_of_apaches_libraries_read_it);
    tcase_add_loop_test(tests, other_spellings_give_the_same_value, 0, G_N_ELEMENTS(same_values));
    tcase_add_loop_test(tests, bad_text_is_refused_when_read_and_when_skipped, 0, G_N_ELEMENTS(malformed));
    tcase_add_test(tests, a_binary_must_be_base64);
    tcase_add_test(tests, a_number_may_have_400_characters);
    tcase_add_test(tests, a_cut_within_an_escape_is_a_truncation);
    tcase_add_test(tests, a_strict_reader_refuses_what_stock_stubs_cannot_take);
    tcase_add_test(tests, messages_are_apaches);
    tcase_add_test(tests, a_bad_header_is_refused);
    tcase_add_test(tests, any_name_stays_text);
}
