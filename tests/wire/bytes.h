/* Bytes for the codec tests, and assertions on encoding and decoding them.
 *
 * All memory comes from `arena`, where under AddressSanitizer each piece is its own allocation, of its exact size. */
#ifndef SPRY_TESTS_BYTES_H
#define SPRY_TESTS_BYTES_H

#include "tests/support/suite.h"
#include "wire/codec/codec.h"

extern SpryArena *arena;
extern SpryProtocol protocol;

/* Clears the arena after each test. */
void add_arena_fixture(TCase *tests);

/* Adds a test that runs once for each protocol, and sets `protocol` from `_i`. */
#define add_protocol_test(tests, test) tcase_add_loop_test(tests, test, SPRY_PROTOCOL_BINARY, SPRY_PROTOCOL_COMPACT + 1)

/* The same with JSON too, for a test that has no bytes of its own. */
#define add_codec_test(tests, test) tcase_add_loop_test(tests, test, SPRY_PROTOCOL_BINARY, SPRY_PROTOCOL_JSON + 1)

/* What samples.py wrote under `name`, in `protocol`. */
SpryBytes sample(const char *name);
/* Reads pairs of hexadecimal digits, with any spaces between them. */
SpryBytes hex(const char *digits);
/* Reads the digits that are for `protocol`. */
SpryBytes hex_by_protocol(const char *binary, const char *compact);
SpryBytes copy_bytes(const void *data, size_t len);
/* A copy with up to three bytes changed, added or removed. */
SpryBytes mutated(SpryBytes original, GRand *random);

/* These fail the test if the codec refuses. */
SpryBytes encoded(const SpryType *type, const void *value);
const void *decoded(const SpryType *type, SpryBytes bytes);

/* These fail the test unless it refuses, with a message that contains `why`. */
void assert_encoding_fails(const SpryType *type, const void *value, const char *why);
void assert_decoding_fails(const SpryType *type, SpryBytes bytes, const char *why);

void assert_bytes_equal(SpryBytes actual, SpryBytes expected);

#endif
