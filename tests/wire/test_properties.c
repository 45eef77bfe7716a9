/* What holds for any value and any bytes. Each case has a seed of its own, which a failure names. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/values.h"

enum {
    VALUES = 300,
    MUTATIONS = 20,
};

START_TEST(any_value_survives_a_round_trip_and_can_be_skipped) {
    protocol = (SpryProtocol)_i;
    for (uint32_t seed = 0; seed < VALUES; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const void *value = random_value(&everything_type, random, arena);
        SpryBytes bytes = encoded(&everything_type, value);
        const void *copy = decoded(&everything_type, bytes);
        ck_assert_msg(values_equal(&everything_type, copy, value), "seed %u", seed);
        ck_assert(!values_equal(&everything_type, copy, random_value(&everything_type, random, arena)));
        decoded(&empty_type, bytes);
        spry_arena_clear(arena);
    }
}
END_TEST

/* The encoder writes several bytes after one check for room, so let the room end at each byte in turn. */
START_TEST(the_encoder_stays_within_a_buffer_of_any_size) {
    protocol = (SpryProtocol)_i;
    const Containers *containers = decoded(&containers_type, sample("full"));
    const Everything value = {
        .scalars = *(const Scalars *)decoded(&scalars_type, sample("highest")),
        .containers = *containers,
        .uuids.many = { &(SpryUuid){ { 1 } }, 1 },
        .has_containers = true,
        .has_ids = true,
        .has_uuids = true,
    };
    SpryBytes expected = encoded(&everything_type, &value);
    for (size_t capacity = 1; capacity <= expected.len; capacity++) {
        uint8_t *start = spry_arena_alloc(arena, capacity + 1, 1);
        start[capacity] = 0xa5;
        SpryBuffer buffer = { .data = start, .capacity = capacity };
        ck_assert(spry_codec(protocol)->write(&(SpryWriter){ .buffer = &buffer }, &everything_type, &value));
        ck_assert_uint_eq(start[capacity], 0xa5);
        assert_bytes_equal((SpryBytes){ buffer.data, buffer.len }, expected);
        spry_buffer_clear(&buffer);
    }
}
END_TEST

/* Returns whether the bytes were accepted. */
static bool check_mutant(SpryBytes bytes, uint32_t seed) {
    g_autoptr(GError) error = NULL;
    Everything value;
    size_t used, skipped;
    if (!spry_decode(&everything_type, bytes, protocol, arena, &value, &used, &error)) {
        ck_assert_msg(!strstr(error->message, "no fault"), "seed %u: %s", seed, error->message);
        return false;
    }
    ck_assert_msg(spry_decode(&empty_type, bytes, protocol, arena, &(Empty){ 0 }, &skipped, NULL) && skipped == used,
                  "seed %u: skipping and decoding disagree", seed);
    SpryBytes clean = encoded(&everything_type, &value);
    assert_bytes_equal(encoded(&everything_type, decoded(&everything_type, clean)), clean);
    return true;
}

START_TEST(damaged_bytes_give_an_error_or_a_sound_value) {
    protocol = (SpryProtocol)_i;
    unsigned accepted = 0;
    for (uint32_t seed = 0; seed < VALUES; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        SpryBytes original = encoded(&everything_type, random_value(&everything_type, random, arena));
        for (int i = 0; i < MUTATIONS; i++)
            accepted += check_mutant(mutated(original, random), seed);
        spry_arena_clear(arena);
    }
    ck_assert_uint_gt(accepted, VALUES * MUTATIONS / 10);
    ck_assert_uint_lt(accepted, VALUES * MUTATIONS * 9 / 10);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_codec_test(tests, any_value_survives_a_round_trip_and_can_be_skipped);
    add_codec_test(tests, the_encoder_stays_within_a_buffer_of_any_size);
    add_codec_test(tests, damaged_bytes_give_an_error_or_a_sound_value);
}
