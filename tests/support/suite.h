/* The entry point of a Check program. Each test runs in a process of its own, under a timeout. */
#ifndef SPRY_TESTS_SUITE_H
#define SPRY_TESTS_SUITE_H

#include <check.h>
#include <glib.h>
#include <string.h>

/* Defined by each test program. */
void add_tests(TCase *tests);

#define assert_contains(text, part) ck_assert_msg(strstr(text, part), "\"%s\" does not contain \"%s\"", text, part)

/* `call` returns true, or else the test fails with the message in `error`. */
#define assert_ok(call, error) ck_assert_msg(call, "%s: %s", #call, (error) ? (error)->message : "no error set")

#endif
