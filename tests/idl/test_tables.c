/* What the tables record about a service, and the layout that compiled programs count on. */
#include "tests/support/suite.h"

#include "reflection.h"

START_TEST(annotation_marks_a_method_idempotent) {
    const uint32_t expected[] = { SPRY_METHOD_IDEMPOTENT, SPRY_METHOD_IDEMPOTENT,
                                  SPRY_METHOD_IDEMPOTENT | SPRY_METHOD_ONEWAY, 0, 0 };
    ck_assert_uint_eq(marked_service_type.count, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        ck_assert_uint_eq(marked_service_type.methods[i].flags, expected[i]);
}
END_TEST

static void assert_source(const SprySource *source, const char *name, uint32_t includes, const char *start) {
    g_autofree char *text = g_strjoinv("", (char **)source->text);
    ck_assert_str_eq(source->name, name);
    ck_assert_msg(g_str_has_prefix(text, start), "%s has the text: %s", name, text);
    ck_assert_uint_eq(source->count, includes);
}

START_TEST(service_carries_its_idl_without_comments) {
    const SprySource *source = marked_service_type.source;
    assert_source(
        source, "reflection.thrift", 3,
        "include \"inc/left.thrift\"\n"
        "include \"./inc/base.thrift\"\n"
        "include \"inc/nothing.thrift\"\n"
        "\n"
        "const string TEXT = \"\\\"quotes\\\", \\\\, */, ?\?/, %s, é, // and # and /* and a line of more than one "
        "hundred and twenty bytes, all of which stay text\"\n"
        "const string OTHER = '\\'#'\n"
        "\n"
        "service Marked extends left.Flapper {\n");
    const SprySourceInclude *left = &source->includes[0], *base = &source->includes[1];
    assert_source(left->source, "left.thrift", 1, "include \"base.thrift\"\n");
    assert_source(base->source, "base.thrift", 0, "enum Rank {");
    assert_source(source->includes[2].source, "nothing.thrift", 0, "");

    ck_assert_str_eq(base->path, "./inc/base.thrift");
    ck_assert_str_eq(left->source->includes[0].path, "base.thrift");
    ck_assert_ptr_eq(left->source->includes[0].source, base->source);
    ck_assert_ptr_eq(marked_service_type.base->source, left->source);
}
END_TEST

/* Each size is so many pointers and so many further bytes. */
START_TEST(tables_keep_their_size) {
    const size_t pointer = sizeof(void *);
    ck_assert_uint_eq(sizeof(SpryField), 2 * pointer + 16);
    ck_assert_uint_eq(sizeof(SpryType), 9 * pointer + 24);
    ck_assert_uint_eq(sizeof(SpryMethod), 8 * pointer);
    ck_assert_uint_eq(sizeof(SpryServiceType), 8 * pointer);
    ck_assert_uint_eq(sizeof(SprySource), 6 * pointer);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, annotation_marks_a_method_idempotent);
    tcase_add_test(tests, service_carries_its_idl_without_comments);
    tcase_add_test(tests, tables_keep_their_size);
}
