/* The judge, on a supplied clock. */
#include "server/observe/judge.h"
#include "tests/probe/fixture.h"

enum {
    LOOKS_A_SECOND = SPRY_SECOND / SPRY_LOOK_INTERVAL,
    GET = 0,
    PUT = 1
};

/* A server with one pool of four workers and two methods, whose figures a test sets between looks. */
typedef struct {
    SpryJudge *judge;
    SpryTime now;
    SprySample sample;
    SpryMethodSample methods[2];
    SpryPoolSample pool;
    GString *text;
    GPtrArray *warnings;
} Scene;

static SpryCondition look(Scene *scene) {
    SprySample sample = scene->sample;
    sample.methods = g_memdup2(scene->methods, sizeof scene->methods);
    sample.pools = g_memdup2(&scene->pool, sizeof scene->pool);
    scene->now += SPRY_LOOK_INTERVAL;
    return spry_judge(scene->judge, sample, scene->now, g_string_truncate(scene->text, 0), scene->warnings);
}

static SpryCondition pass(Scene *scene, int seconds) {
    for (int i = 1; i < seconds * LOOKS_A_SECOND; i++)
        look(scene);
    return look(scene);
}

static Scene begin(SpryTime slow) {
    Scene scene = {
        .judge = spry_judge_new(1, slow),
        .sample = { .method_count = 2, .pool_count = 1 },
        .methods = { { .index = 3, .name = { "Cache", "get" } }, { .index = 7, .name = { "Cache", "put" } } },
        .pool = { .threads = 4, .max_threads = 4 },
        .text = g_string_new(NULL),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    ck_assert_int_eq(pass(&scene, 3), SPRY_CONDITION_CLEAR);
    return scene;
}

static void end(Scene *scene) {
    spry_judge_free(scene->judge);
    g_string_free(scene->text, true);
    g_ptr_array_unref(scene->warnings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, end)

#define SLOW (5 * SPRY_SECOND)

static void calls_end(Scene *scene, int method, uint64_t served, SpryCause cause, uint64_t lost) {
    scene->methods[method].outcomes.served += served;
    scene->methods[method].outcomes.lost[cause] += lost;
    scene->pool.finished += served;
}

START_TEST(bursts_never_pass_for_health) {
    g_auto(Scene) scene = begin(SLOW);
    int period = _i;
    for (int i = 0; i < 60 * LOOKS_A_SECOND; i++) {
        if (i % period == 0)
            calls_end(&scene, GET, 12, SPRY_CAUSE_POOL_FULL, 28);
        bool is_recent = i % period < 2 * LOOKS_A_SECOND;
        ck_assert_int_eq(look(&scene), is_recent ? SPRY_CONDITION_POOL_SATURATED : SPRY_CONDITION_CLEAR);
        assert_contains(scene.text->str, is_recent ? "it fills in bursts" : " s ago, ");
        assert_contains(scene.text->str, "70% of the calls to Cache.get were rejected because the pool was full");
    }
    ck_assert_uint_eq(scene.warnings->len, period <= 2 * LOOKS_A_SECOND ? 6 : 0);
}
END_TEST

static const struct {
    SpryCause cause;
    SpryCondition condition;
    const char *words;
} causes[] = {
    { SPRY_CAUSE_OVER_SHARE, SPRY_CONDITION_POOL_SATURATED, "over their share" },
    { SPRY_CAUSE_TOO_LATE, SPRY_CONDITION_POOL_SATURATED, "were shed" },
    { SPRY_CAUSE_QUEUE_TIMEOUT, SPRY_CONDITION_POOL_SATURATED, "timed out in the queue" },
    { SPRY_CAUSE_MEMORY, SPRY_CONDITION_AT_LIMIT, "were rejected for --max-buffered" },
    { SPRY_CAUSE_CALLER_LEFT, SPRY_CONDITION_CALLS_FAILING, "their callers had left" },
    { SPRY_CAUSE_TIMEOUT, SPRY_CONDITION_CALLS_FAILING, "timed out before" },
    { SPRY_CAUSE_FAILED, SPRY_CONDITION_CALLS_FAILING, "undeclared error" },
    { SPRY_CAUSE_REFUSED, SPRY_CONDITION_CALLS_FAILING, "interceptor" },
    { SPRY_CAUSE_BAD_REQUEST, SPRY_CONDITION_CALLS_FAILING, "bad requests" },
    { SPRY_CAUSE_NO_HANDLER, SPRY_CONDITION_CALLS_FAILING, "no handler" },
};

START_TEST(a_busy_method_does_not_hide_one_that_fails) {
    g_auto(Scene) scene = begin(SLOW);
    calls_end(&scene, GET, 1000000, SPRY_CAUSE_FAILED, 500);
    calls_end(&scene, PUT, 5, causes[_i].cause, 5);
    ck_assert_int_eq(look(&scene), causes[_i].condition);
    assert_contains(scene.text->str, "50% of the calls to Cache.put ");
    assert_contains(scene.text->str, causes[_i].words);
}
END_TEST

START_TEST(one_call_in_a_hundred_is_notable) {
    g_auto(Scene) scene = begin(SLOW);
    calls_end(&scene, GET, 991, SPRY_CAUSE_FAILED, 9);
    ck_assert_int_eq(look(&scene), SPRY_CONDITION_CLEAR);
    calls_end(&scene, GET, 0, SPRY_CAUSE_FAILED, 2);
    ck_assert_int_eq(look(&scene), SPRY_CONDITION_CALLS_FAILING);
}
END_TEST

START_TEST(the_largest_loss_is_told_and_remembered_for_a_minute) {
    g_auto(Scene) scene = begin(SLOW);
    calls_end(&scene, GET, 0, SPRY_CAUSE_FAILED, 1);
    calls_end(&scene, PUT, 20, SPRY_CAUSE_TIMEOUT, 60);
    calls_end(&scene, PUT, 0, SPRY_CAUSE_FAILED, 20);
    look(&scene);
    ck_assert_str_eq(scene.text->str,
                     "calls failing: 60% of the calls to Cache.put timed out before they were answered "
                     "(60 of 100), and 20% were lost in other ways; 1 more method is losing calls");
    ck_assert_int_eq(pass(&scene, 30), SPRY_CONDITION_CLEAR);
    assert_contains(scene.text->str, "no bottleneck: 0 of 4 workers are busy; 30 s ago, 60% of the calls to Cache.put");
    pass(&scene, 30);
    ck_assert_str_eq(scene.text->str, "no bottleneck: 0 of 4 workers are busy");
}
END_TEST

START_TEST(calls_without_a_method_are_a_share_of_all) {
    g_auto(Scene) scene = begin(SLOW);
    calls_end(&scene, GET, 75, SPRY_CAUSE_FAILED, 0);
    scene.sample.nameless.lost[SPRY_CAUSE_UNDECLARED] = 25;
    look(&scene);
    ck_assert_str_eq(scene.text->str,
                     "calls failing: 25% of all calls named a method that no service declares (25 of 100)");
}
END_TEST

START_TEST(a_loss_goes_with_any_other_condition) {
    g_auto(Scene) scene = begin(SLOW);
    scene.sample.worker = (SpryHoldSample){ .by = scene.methods[GET].name, .time = 6 * SPRY_SECOND };
    calls_end(&scene, PUT, 0, SPRY_CAUSE_FAILED, 3);
    ck_assert_int_eq(look(&scene), SPRY_CONDITION_SLOW_HANDLER);
    assert_contains(scene.text->str, "6.0 s; 100% of the calls to Cache.put failed");
}
END_TEST

START_TEST(a_full_pool_is_logged_after_three_seconds_and_then_every_ten) {
    g_auto(Scene) scene = begin(SLOW);
    scene.pool.busy = scene.methods[GET].running = 4;
    scene.pool.queued = 1;
    ck_assert_int_eq(look(&scene), SPRY_CONDITION_CLEAR);
    ck_assert_int_eq(pass(&scene, 2), SPRY_CONDITION_POOL_SATURATED);
    ck_assert_uint_eq(scene.warnings->len, 0);
    pass(&scene, 10);
    ck_assert_uint_eq(scene.warnings->len, 1);
    pass(&scene, 1);
    ck_assert_uint_eq(scene.warnings->len, 2);
    scene.pool.max_threads = 2;
    look(&scene);
    assert_contains(scene.text->str, "4 workers (the pool is shrinking to 2) are in Cache.get");
    scene.pool.queued = 0;
    ck_assert_int_eq(pass(&scene, 1), SPRY_CONDITION_CLEAR);
}
END_TEST

START_TEST(who_is_held_back_is_named_though_workers_are_free) {
    g_auto(Scene) scene = begin(SLOW);
    scene.pool.busy = scene.methods[GET].running = 3;
    scene.pool.queued = 5;
    scene.pool.held_back = (SpryHeldBackSample){ scene.methods[GET].name, .at = scene.now };
    ck_assert_int_eq(pass(&scene, 30), SPRY_CONDITION_POOL_SATURATED);
    assert_contains(scene.text->str, "3 of 4 workers are in Cache.get");
    assert_contains(scene.text->str, "calls to Cache.get are held back");
    ck_assert_str_eq(scene.warnings->pdata[0], scene.text->str);

    scene.pool.held_back = (SpryHeldBackSample){ scene.methods[GET].name, "192.0.2.7", scene.now };
    pass(&scene, 1);
    assert_contains(scene.text->str, "calls to Cache.get from 192.0.2.7 are held back");
    ck_assert_int_eq(pass(&scene, 2), SPRY_CONDITION_POOL_SATURATED);
    ck_assert_ptr_null(strstr(scene.text->str, "held back"));
}
END_TEST

static const struct {
    uint64_t deferred, answered_a_look;
    SpryTime slow;
    bool is_pile;
} piles[] = {
    { 400, 0, SLOW, true }, { 400, 10, SLOW, true },       { 400, 100, SLOW, false },
    { 2, 0, SLOW, false },  { 400, 0, SPRY_NEVER, false },
};

START_TEST(deferred_calls_pile_up_when_they_are_answered_too_slowly) {
    g_auto(Scene) scene = begin(piles[_i].slow);
    scene.methods[PUT].deferred = piles[_i].deferred;
    for (int i = 0; i < 20 * LOOKS_A_SECOND; i++) {
        calls_end(&scene, PUT, piles[_i].answered_a_look, SPRY_CAUSE_FAILED, 0);
        bool is_pile = piles[_i].is_pile && i >= LOOKS_A_SECOND;
        ck_assert_int_eq(look(&scene), is_pile ? SPRY_CONDITION_DEFERRED_CALLS : SPRY_CONDITION_CLEAR);
    }
    if (piles[_i].is_pile)
        assert_contains(scene.text->str, "deferred calls piling up: 400 to Cache.put await their answers");
    scene.methods[PUT].deferred = 0;
    ck_assert_int_eq(look(&scene), SPRY_CONDITION_CLEAR);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, bursts_never_pass_for_health, 1, 21);
    tcase_add_loop_test(tests, a_busy_method_does_not_hide_one_that_fails, 0, G_N_ELEMENTS(causes));
    tcase_add_test(tests, one_call_in_a_hundred_is_notable);
    tcase_add_test(tests, the_largest_loss_is_told_and_remembered_for_a_minute);
    tcase_add_test(tests, calls_without_a_method_are_a_share_of_all);
    tcase_add_test(tests, a_loss_goes_with_any_other_condition);
    tcase_add_test(tests, a_full_pool_is_logged_after_three_seconds_and_then_every_ten);
    tcase_add_test(tests, who_is_held_back_is_named_though_workers_are_free);
    tcase_add_loop_test(tests, deferred_calls_pile_up_when_they_are_answered_too_slowly, 0, G_N_ELEMENTS(piles));
}
