/* Runs the compiler on IDL that a test holds as text. */
#ifndef SPRY_TESTS_IDL_SUPPORT_H
#define SPRY_TESTS_IDL_SUPPORT_H

#include "tests/support/suite.h"

/* Takes pairs of a file's name and its text, and compiles the first file as with -r. Returns the error, or else the
 * output named `output`. The caller frees it. */
char *compile_files(const char *output, const char *const *files);
#define COMPILE(output, ...) compile_files(output, (const char *const[]){ __VA_ARGS__, NULL })

/* `before`, `count` times `format`, and `after`. In `format`, @ is a number from 0 and ^ is the next. */
char *repeated(const char *before, const char *format, unsigned count, const char *after);

/* Unlike assert_contains, it leaves out `text`, which may be too long for Check to report. */
#define assert_has(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in: %.3000s", part, text)

#endif
