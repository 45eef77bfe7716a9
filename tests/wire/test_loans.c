/* A message takes over the blocks of its large values, and is the same message for it. */
#include "shapes.h"
#include "tests/wire/bytes.h"

enum {
    LARGE = 40000,
    MARGIN = 7,
};

/* Bytes that fill most of a new block on offer. */
static SpryBytes offered_bytes(SpryLoans *loans, size_t len) {
    SpryBlock *block = spry_block_new(len + MARGIN + MARGIN);
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)len);
    for (size_t i = 0; i < block->capacity; i++)
        block->data[i] = (uint8_t)g_rand_int(random);
    spry_loans_offer(loans, block);
    return (SpryBytes){ block->data + MARGIN, len };
}

/* Returns how many bytes were lent. */
static size_t check_message(SpryLoans *loans, const Plains *value) {
    SpryBuffer message = { 0 };
    ck_assert(spry_codec(protocol)->write(&(SpryWriter){ .buffer = &message, .loans = loans }, &plains_type, value));
    spry_loans_end(loans);
    size_t len = message.len + loans->len;
    for (const SpryBlock *block = loans->first; block; block = block->next)
        ck_assert(spry_buffer_append(&message, block->data + block->start, block->len - block->start));
    ck_assert_uint_eq(message.len, len);
    assert_bytes_equal((SpryBytes){ message.data, len }, encoded(&plains_type, value));
    spry_buffer_clear(&message);
    return loans->lent;
}

START_TEST(strings_and_binaries_are_lent_between_copied_values) {
    protocol = (SpryProtocol)_i;
    SpryLoans *loans = g_new0(SpryLoans, 1);
    SpryBytes text = offered_bytes(loans, LARGE), first = offered_bytes(loans, LARGE + 1);
    SpryBytes foreign = copy_bytes(text.data, text.len), second = offered_bytes(loans, LARGE + 2);
    const SpryStr texts[] = { SPRY_STR("before"), { (const char *)text.data, text.len }, SPRY_STR("after") };
    const SpryBytes blobs[] = { first, second, foreign, first };
    const Plains value = { .texts = { texts, G_N_ELEMENTS(texts) }, .blobs = { blobs, G_N_ELEMENTS(blobs) } };
    ck_assert_uint_eq(check_message(loans, &value), text.len + first.len + second.len);
    spry_loans_free(loans);
}
END_TEST

START_TEST(a_small_part_of_a_block_does_not_keep_the_whole) {
    protocol = (SpryProtocol)_i;
    SpryLoans *loans = g_new0(SpryLoans, 1);
    SpryBytes part = { offered_bytes(loans, (size_t)3 * LARGE).data, LARGE };
    ck_assert_uint_eq(check_message(loans, &(Plains){ .blobs = { &part, 1 } }), 0);
    spry_loans_free(loans);
}
END_TEST

START_TEST(a_failure_leaves_the_lent_bytes_on_offer) {
    protocol = (SpryProtocol)_i;
    SpryLoans *loans = g_new0(SpryLoans, 1);
    const SpryBytes blobs[] = { offered_bytes(loans, LARGE), offered_bytes(loans, LARGE), { NULL, 1 } };
    SpryBuffer message = { 0 };
    SpryWriter out = { .buffer = &message, .loans = loans };
    ck_assert(!spry_codec(protocol)->write(&out, &plains_type, &(Plains){ .blobs = { blobs, 3 } }));
    ck_assert_int_eq(out.fault.cause, SPRY_FAULT_NULL_VALUE);
    spry_buffer_clear(&message);
    ck_assert_uint_eq(check_message(loans, &(Plains){ .blobs = { blobs, 2 } }), (size_t)2 * LARGE);
    spry_loans_free(loans);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_protocol_test(tests, strings_and_binaries_are_lent_between_copied_values);
    add_protocol_test(tests, a_small_part_of_a_block_does_not_keep_the_whole);
    add_protocol_test(tests, a_failure_leaves_the_lent_bytes_on_offer);
}
