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

static void assert_source(const SprySource *source, const char *folder, const char *name, uint32_t includes) {
    g_autofree char *path = g_build_filename("tests/idl/cases/accept", folder, name, NULL), *expected = NULL;
    g_autofree char *text = g_strjoinv("", (char **)source->text);
    ck_assert(g_file_get_contents(path, &expected, NULL, NULL));
    ck_assert_str_eq(source->name, name);
    ck_assert_str_eq(text, expected);
    ck_assert_uint_eq(source->count, includes);
}

START_TEST(service_carries_its_idl) {
    const SprySource *source = marked_service_type.source;
    assert_source(source, "", "reflection.thrift", 3);
    const SprySourceInclude *left = &source->includes[0], *base = &source->includes[1];
    assert_source(left->source, "inc", "left.thrift", 1);
    assert_source(base->source, "inc", "base.thrift", 0);
    assert_source(source->includes[2].source, "inc", "nothing.thrift", 0);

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
    tcase_add_test(tests, service_carries_its_idl);
    tcase_add_test(tests, tables_keep_their_size);
}
