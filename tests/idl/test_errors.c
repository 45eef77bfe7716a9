/* What a bad IDL file is told. */
#include "tests/idl/support.h"

static const struct {
    const char *idl, *message;
} faults[] = {
    { "const string S = \"a\\qb\"", "1:20: error: unknown escape" },
    { "const string S = \"a\\", "1:20: error: unknown escape" },
    { "const i64 N = -0x8000000000000001", "1:15: error: the integer does not fit in 64 bits" },
    { "struct A { 1: i32 a $ }", "1:21: error: unexpected character \"$\"" },
    { "struct\xC2\xA0Z {}", "1:7: error: unexpected character U+00A0" },
    { "struct \xFF {}", "1:8: error: unexpected byte 0xFF" },
    { "message A {}", "1:1: error: expected struct, union," },
    { "strcut A {}", "1:1: error: \"strcut\" is not a keyword; did you mean \"struct\"?" },
    { "service A extend B {}", "1:11: error: \"extend\" is not a keyword; did you mean \"extends\"?" },
    { "struct A { 1: List<i32> a }", "1:15: error: \"List\" is not a keyword; did you mean \"list\"?" },
    { "struct A { 1: optinal i32 a }", "1:15: error: \"optinal\" is not a keyword; did you mean \"optional\"?" },
    { "struct A { 1: requried A a 2: i32 b }", "1:15: error: \"requried\" is not a keyword" },
    { "service S { viod f() }", "did you mean \"void\"?" },
    { "struct Item { 1: Itme a }", "type \"Itme\" is not defined; did you mean \"Item\"?" },
    { "struct A { 1: float a }", "type \"float\" is not defined; did you mean \"double\"?" },
    { "service S {} struct A { 1: S s }", "type \"S\" is not defined; a service is not a type" },
    { "struct A { 1: i32 a", "1:20: error: expected \"}\", but the file ends" },
    { "struct A { 1: i32 a\nstruct B {}", "2:1: error: expected a type, but found \"struct\"; is a \"}\" missing?" },
    { "struct A { 1 i32 a }", "1:14: error: expected \":\", but found \"i32\"" },
    { "struct A { 1: void a }", "1:15: error: only a function's result can be void" },
    { "struct A { 1: map<i32> a }", "1:22: error: expected \",\"" },
    { "struct a.b {}", "1:8: error: the name \"a.b\" cannot hold a dot" },
    { "struct list {}", "1:8: error: the keyword \"list\" cannot name a type" },
    { "struct A { 40000: i32 a }", "1:12: error: field id 40000 does not fit in 16 bits" },
    { "struct A { 1: strng a }", "1:15: error: type \"strng\" is not defined; did you mean \"string\"?" },
    { "struct A { 1: b.B a }", "type \"b.B\" is not defined; this file includes no \"b.thrift\"" },
    { "enum E { A = 2147483647, B }", "1:26: error: enum value 2147483648 does not fit in 32 bits" },
    { "enum E { A, A }", "1:13: error: enum value \"A\" is defined twice" },
    { "enum E { A }\nconst E C = 1", "2:13: error: enum \"E\" has no value 1" },
    { "enum E { RED }\nconst E C = E.RAD", "enum \"E\" has no value \"RAD\"; did you mean \"RED\"?" },
    { "enum E { A } enum F { B }\nconst E C = F.B", "expected a value of enum \"E\", but found one of \"F\"" },
    { "struct A {} struct B {} const A X = {}\nconst B Y = X", "2:13: error: expected a value of type B" },
    { "const i8 A = 256", "1:14: error: 256 is out of range for i8" },
    { "const i16 A = -32769", "-32769 is out of range for i16" },
    { "const i32 A = 0x100000000", "4294967296 is out of range for i32" },
    { "const i32 A = ''", "expected a value of type i32, but found a string" },
    { "const i32 A = 1e3", "expected a value of type i32, but found a double" },
    { "typedef i64 T const T A = 1.5", "expected a value of type i64, but found a double" },
    { "typedef i64 T const T A = 1e19", "expected a value of type i64, but found a double" },
    { "const list<i32> A = 1", "expected a value of type list, but found an integer" },
    { "const list<i32> A = OTHERS", "constant \"OTHERS\" is not defined" },
    { "typedef list<Nope> T\nstruct A { 1: T t }", "1:14: error: type \"Nope\" is not defined" },
    { "const i32 A = 300\nconst i8 B = A", "2:14: error: 300 is out of range for i8" },
    { "const i32 A = 1.5", "expected a value of type i32, but found a double" },
    { "const list<i32> A = {1: 2}", "expected a value of type list, but found a map" },
    { "const uuid A = \"1234\"", "1:16: error: expected a uuid" },
    { "const i32 LIMIT = 1\nconst i32 B = LIMT", "constant \"LIMT\" is not defined; did you mean \"LIMIT\"?" },
    { "const i32 A = B\nconst i32 B = A", "1:15: error: the value contains itself" },
    { "struct A { 1: list<A> kids = [{}] }", "1:30: error: the value contains itself" },
    { "union U { 1: i32 a = 1, 2: i32 b = 2 }", "1:32: error: only one member of a union can have a default" },
    { "union U { 1: i32 a, 2: i32 b }\nconst U C = {'a': 1, 'b': 2}", "2:22: error: a value of union \"U\" can set" },
    { "typedef list<B> A\ntypedef A B", "1:17: error: typedef \"A\" is defined in terms of itself" },
    { "service S { oneway i32 f() }", "1:20: error: a oneway function cannot return a value" },
    { "service S { void f() void f() }", "1:27: error: function \"f\" is defined twice" },
    { "service S { void f(1: i32 a, 2: i32 a) }", "1:37: error: field name \"a\" is used twice" },
    { "service A { void f() }\nservice B extends A { void f() }", "2:28: error: function \"f\" is already defined" },
    { "service A extends B {}\nservice B extends A {}", "1:19: error: service \"A\" extends itself" },
    { "include \".\"", "1:9: error: cannot include \".\": not a regular file" },
};

START_TEST(fault_is_named_at_its_place) {
    g_autofree char *error = COMPILE("a.h", "a.thrift", faults[_i].idl);
    assert_has(error, faults[_i].message);
}
END_TEST

START_TEST(message_shows_the_line_and_counts_characters) {
    g_autofree char *error = COMPILE("a.h", "a.thrift", "\xEF\xBB\xBF\r\n\t/* é\x1B */ const Nope A = 1\r\n");
    ck_assert_str_eq(error, "a.thrift:2:17: error: type \"Nope\" is not defined\n"
                            " /* é? */ const Nope A = 1\n"
                            "                ^");
}
END_TEST

START_TEST(long_line_is_clipped) {
    g_autofree char *idl = repeated("", "struct S@ {} ", 1000, "?"), *error = COMPILE("a.h", "a.thrift", idl);
    assert_has(error, "struct S999 {} ?\n");
    ck_assert_uint_lt(strlen(error), 300);
}
END_TEST

START_TEST(fault_in_an_include_names_that_file) {
    g_autofree char *error = COMPILE("a.h", "a.thrift", "include 'b.thrift'", "b.thrift", "\ninclude 'a.thrift'");
    assert_has(error, "b.thrift:2:9: error: cannot include \"a.thrift\": the file includes itself");
}
END_TEST

START_TEST(includes_are_not_transitive) {
    g_autofree char *error = COMPILE("a.h", "a.thrift", "include 'b.thrift' struct A { 1: c.C c }", "b.thrift",
                                     "include 'c.thrift'", "c.thrift", "struct C {}");
    assert_has(error, "this file includes no \"c.thrift\"");
}
END_TEST

START_TEST(missing_qualifier_is_suggested) {
    g_autofree char *error = COMPILE("a.h", "a.thrift", "include 'b.thrift' const B A = {}", "b.thrift", "struct B {}");
    assert_has(error, "did you mean \"b.B\"?");
}
END_TEST

START_TEST(misspelt_qualifier_is_suggested) {
    g_autofree char *error =
        COMPILE("a.h", "a.thrift", "include 'base.thrift' const bsae.B A = {}", "base.thrift", "struct B {}");
    assert_has(error, "includes no \"bsae.thrift\"; did you mean \"base\"?");
}
END_TEST

START_TEST(every_truncation_gets_c_or_a_message) {
    g_autofree char *idl = NULL;
    size_t len;
    ck_assert(g_file_get_contents("tests/idl/cases/accept/annotations.thrift", &idl, &len, NULL));
    while (len-- > 0) {
        idl[len] = '\0';
        g_autofree char *result = COMPILE("a.h", "a.thrift", idl);
        ck_assert(g_str_has_prefix(result, "/* Generated") || g_str_has_suffix(result, "^"));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, fault_is_named_at_its_place, 0, G_N_ELEMENTS(faults));
    tcase_add_test(tests, message_shows_the_line_and_counts_characters);
    tcase_add_test(tests, long_line_is_clipped);
    tcase_add_test(tests, fault_in_an_include_names_that_file);
    tcase_add_test(tests, includes_are_not_transitive);
    tcase_add_test(tests, missing_qualifier_is_suggested);
    tcase_add_test(tests, misspelt_qualifier_is_suggested);
    tcase_add_test(tests, every_truncation_gets_c_or_a_message);
}
