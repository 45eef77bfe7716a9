/* The naming rules of docs/idl.md. Programs depend on every name here. */
#include "tests/idl/support.h"

#include "idl/emit/reserved.h"
#include "idl/emit/spelling.h"

static const char *const spellings[][3] = {
    { "threadName", "thread_name", "ThreadName" },
    { "HTTPServer", "http_server", "HTTPServer" },
    { "userIDs", "user_ids", "UserIDs" },
    { "getV2Key", "get_v2_key", "GetV2Key" },
    { "INT32CONSTANT", "int32constant", "INT32CONSTANT" },
    { "Job_read", "job_read", "Job_read" },
    { "http_request", "http_request", "HttpRequest" },
    { "__isset", "isset", "Isset" },
    { "3rd-party", "x3rd_party", "X3rdParty" },
    { "_", "x", "X" },
};

START_TEST(name_is_spelt_in_each_case) {
    g_autoptr(IdlProgram) program = idl_program_new();
    ck_assert_str_eq(idl_snake_case(program, spellings[_i][0]), spellings[_i][1]);
    ck_assert_str_eq(idl_camel_case(program, spellings[_i][0]), spellings[_i][2]);
}
END_TEST

static const struct {
    const char *idl, *c;
} mappings[] = {
    { "struct A { 1: i32 userId, 2: i32 user_id, 3: i32 USER_ID }",
      "int32_t user_id;\n    int32_t user_id_;\n    int32_t user_id_2_;" },
    { "struct A { 1: i32 default, 2: i32 class, 3: i32 errno, 4: i32 time }",
      "int32_t default_;\n    int32_t class_;\n    int32_t errno_;\n    int32_t time;" },
    { "struct A { 1: optional i32 size, 2: i32 has_size }", "bool has_size;\n    int32_t has_size_;" },
    { "union A { 1: i32 which }", "AWhich which;\n    union {\n        int32_t which_;" },
    { "union A { 4: i32 b }", "A_UNSET = 0,\n    A_B = 4," },
    { "struct FILE {}", "struct FILE_ {" },
    { "struct GList {}", "struct GList_ {" },
    { "struct GPSFix {}", "struct GPSFix {" },
    { "struct SpryStr {}", "struct SpryStr_ {" },
    { "enum Seek { SET, BACK }", "SEEK_SET_ = 0,\n    SEEK_BACK = 1," },
    { "enum E { A } enum F { B } const E C = F.A", "#define C E_A" },
    { "enum Type { text.plain = 1 }", "TYPE_TEXT_PLAIN = 1," },
    { "const i32 maxSize = -1", "#define MAX_SIZE (-1)" },
    { "service Clock { void gettime() }", "bool clock_gettime_(" },
    { "service Event { void add() }", "bool event_add_(" },
    { "service Event { void addNolock_() }", "bool event_add_nolock__(" },
    { "service GVariantType { void checked() }", "bool idl_g_variant_type_checked(" },
    { "const double gForce = 9.81", "#define IDL_G_FORCE 9.81" },
    { "const string SHA256 = 'sha256'", "extern const SpryStr SHA256_;" },
    { "struct Va {}", "(Va, va_type, va_copy_, va_equal, va_to_string)" },
    { "struct JobLog {} service Job { void logCopy() }", "(JobLog, job_log_type, job_log_copy_," },
    { "struct Job {} struct JobList { 1: list<Job> jobs }", "(JobList_, job_list_type_, job_list_copy_," },
    { "struct Job { 1: list<Job> jobs } service JobList { void append() }", "bool job_list_append(SpryClient" },
    { "struct Job { 1: list<Job> jobs } service JobList { void append() }", "Job, job_list_append_)" },
    { "service Q { void run(), void run_async() }", "bool q_run_async_(SpryClient *client" },
    { "service Q { void f(1: i32 error) }", "int32_t error_, GError **error" },
    { "struct A {} service Q { void f(1: i32 aType) }", "int32_t a_type_" },
    { "struct Job {} struct JobList { 1: list<Job> jobs }", "JobList_ jobs;" },
    { "struct Job {} typedef list<Job> JobList", "} JobList;" },
    { "typedef i64 Id struct A { 1: set<Id> ids, 2: Id id }", "SpryI64Set ids;\n    Id id;" },
    { "struct A { 1: map<string, list<A>> m }", "StrAListMap m;" },
    { "struct A { 1: optional A next, 2: B b } struct B {}", "const A *next;\n    B b;" },
    { "namespace c_glib Old namespace c acme struct Item {}", "#define ACME_ITEM_INIT" },
    { "namespace c_glib Acme service Shop { void buy() }", "typedef void (*AcmeShopBuyCallback)" },
    { "/** Ends *\\/ /* ?\?/\n * \x1Bhere */ struct A {}", "/** Ends *\\/ / * ? ?/\n *  here */" },
};

START_TEST(idl_maps_to_c) {
    g_autofree char *header = COMPILE("a.h", "a.thrift", mappings[_i].idl);
    assert_has(header, mappings[_i].c);
}
END_TEST

START_TEST(including_file_yields_and_leaves_the_included_alone) {
    const char *base = "struct Item {} struct Box { 1: list<Item> items }";
    const char *shop = "include 'base.thrift' struct Item { 1: base.Item inner } struct Cart {} struct ItemList {}";
    g_autofree char *alone = COMPILE("base.h", "base.thrift", base);
    g_autofree char *included = COMPILE("base.h", "shop.thrift", shop, "base.thrift", base);
    g_autofree char *including = COMPILE("shop.h", "shop.thrift", shop, "base.thrift", base);
    assert_has(alone, "struct Item {");
    ck_assert_str_eq(alone, included);
    assert_has(including, "struct ShopItem {\n    Item inner;");
    assert_has(including, "struct Cart {");
    assert_has(including, "struct ItemList_ {");
}
END_TEST

START_TEST(file_is_the_same_beside_one_whose_name_differs_in_case) {
    g_autofree char *alone = COMPILE("types.h", "types.thrift", "struct B {}");
    g_autofree char *included = COMPILE("types.h", "a.thrift", "include 'Types.thrift' include 'types.thrift'",
                                        "Types.thrift", "struct A {}", "types.thrift", "struct B {}");
    assert_has(alone, "struct B {");
    ck_assert_str_eq(alone, included);
}
END_TEST

START_TEST(unrelated_files_both_yield) {
    g_autofree char *header = COMPILE(
        "a.h", "a.thrift",
        "include 'left.thrift' include 'right.thrift' struct A { 1: left.Wing l, 2: right.Wing r, 3: left.Tip t }",
        "left.thrift", "struct Wing {} struct Tip {}", "right.thrift", "struct Wing {}");
    assert_has(header, "LeftWing l;\n    RightWing r;\n    Tip t;");
}
END_TEST

START_TEST(type_yields_to_the_container_of_an_unrelated_file) {
    g_autofree char *header =
        COMPILE("right.h", "a.thrift", "include 'left.thrift' include 'right.thrift'", "left.thrift",
                "struct Job { 1: list<Job> parts }", "right.thrift", "struct JobList {}");
    assert_has(header, "#define RIGHT_JOB_LIST_INIT SPRY_ZERO_INIT\nextern const SpryType right_job_list_type;");
}
END_TEST

START_TEST(file_does_not_hide_a_system_header) {
    g_autofree char *header = COMPILE("a.h", "a.thrift", "include 'time.thrift'", "time.thrift", "");
    assert_has(header, "#include \"time_thrift.h\"");
}
END_TEST

static const char *const members[] = {
#include "idl/emit/reserved_members.inc"
};
static const char *const globals[] = {
#include "idl/emit/reserved_globals.inc"
};
static const char *const headers[] = {
#include "idl/emit/reserved_headers.inc"
};

/* A list that is out of order would lose some of its names to the binary search. */
START_TEST(every_listed_name_is_found) {
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        ck_assert_msg(idl_is_reserved_member(members[i]), "%s", members[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(globals); i++)
        ck_assert_msg(idl_is_reserved_global(globals[i]), "%s", globals[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        ck_assert_msg(idl_is_system_header(headers[i]), "%s", headers[i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, name_is_spelt_in_each_case, 0, G_N_ELEMENTS(spellings));
    tcase_add_loop_test(tests, idl_maps_to_c, 0, G_N_ELEMENTS(mappings));
    tcase_add_test(tests, including_file_yields_and_leaves_the_included_alone);
    tcase_add_test(tests, file_is_the_same_beside_one_whose_name_differs_in_case);
    tcase_add_test(tests, unrelated_files_both_yield);
    tcase_add_test(tests, type_yields_to_the_container_of_an_unrelated_file);
    tcase_add_test(tests, file_does_not_hide_a_system_header);
    tcase_add_test(tests, every_listed_name_is_found);
}
