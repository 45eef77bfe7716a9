/* A dead cache: Redis freezes under a service of which one method reads it. On a pool that serves calls in order of
 * arrival, that takes every method down. With the defaults the other methods are unharmed. With the reads on a pool of
 * their own, the stuck method can also give an answer of its own at once. */
#include "callers.h"
#include "redis.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    WORKERS = 16,
    CACHE_THREADS = 2,
    CACHE_QUEUE = 8,
    CALLS_PER_SECOND = 20,
    /* What counts is whether a call is answered while Redis is frozen, and not how fast the machine is. So only the
     * calls that are bound to get stuck have the short timeout. */
    TIMEOUT_MS = 1000,
    PATIENCE_MS = 60 * 1000,
    LIST_PRICE = 100
};
enum {
    PRICE,
    SEARCH,
    CHECKOUT,
    METHODS
};

typedef struct {
    const Redis *redis;
    bool is_adaptive;
    SpryPool *cache_pool; /* Optional. */
} Shop;

/* Sets no timeout, as is hiredis's default, so a frozen Redis holds the thread for good. */
static void read_price(SpryCall *call, int32_t item) {
    const Shop *shop = spry_call_data(call);
    redisContext *redis = redisConnect("127.0.0.1", shop->redis->port);
    redisReply *reply = redis && !redis->err ? redisCommand(redis, "GET sale:%d", item) : NULL;
    if (reply && reply->type != REDIS_REPLY_ERROR)
        shop_price_reply(call, reply->type == REDIS_REPLY_STRING ? atoi(reply->str) : LIST_PRICE);
    else
        shop_price_throw_unavailable(call, &(Unavailable){ .why = SPRY_STR("the cache failed") });
    freeReplyObject(reply);
    redisFree(redis);
}

typedef struct {
    SpryTask task;
    SpryCall *call;
    int32_t item;
} Lookup;

static void run_lookup(SpryTask *task) {
    Lookup *lookup = (Lookup *)task;
    read_price(lookup->call, lookup->item);
    g_free(lookup);
}

/* The worker is free again at once, and the cache's pool answers the call. */
static void defer_price(SpryCall *call, int32_t item) {
    const Shop *shop = spry_call_data(call);
    Lookup *lookup = g_new(Lookup, 1);
    *lookup = (Lookup){ .task.run = run_lookup, .call = call, .item = item };
    if (spry_pool_submit(shop->cache_pool, &lookup->task) != SPRY_OK) {
        g_free(lookup);
        shop_price_throw_unavailable(call, &(Unavailable){ .why = SPRY_STR("the cache is not keeping up") });
    }
}

static SpryPoolStats stats_of(SpryPool *pool) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(pool, &stats);
    return stats;
}

static void print_pool(const char *name, SpryPool *pool) {
    SpryPoolStats stats = stats_of(pool);
    printf("  The %s pool: %u of %u threads busy, %" PRIu64 " queued, %" PRIu64 " rejected\n", name, stats.active,
           stats.max_threads, stats.queued, stats.rejected);
}

static bool all_answered(Outcomes calls) {
    return calls.answered && !calls.timed_out && !calls.failed;
}

static bool check(bool holds, const char *otherwise, GError **error) {
    if (!holds)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_APPLICATION, otherwise);
    return holds;
}

static bool works_while_redis_does(Callers *callers, GError **error) {
    callers_run(callers, METHODS, CALLS_PER_SECOND, 250);
    callers_wait(callers, METHODS);
    bool works = true;
    for (int i = 0; i < METHODS; i++)
        works &= all_answered(callers_take_outcomes(&callers[i]));
    if (works)
        puts("  While Redis runs, every call is answered. Now it is frozen:");
    return check(works, "calls failed before the freeze", error);
}

/* Asks for prices until `readers` runs and queues so many of them. Stops if one is not stuck. */
static void get_stuck(Callers *price, SpryPool *readers, unsigned running, unsigned queued) {
    price->timeout_ms = TIMEOUT_MS;
    for (unsigned sent = 0; !price->answered && !price->failed; g_usleep(1000)) {
        SpryPoolStats stats = stats_of(readers);
        if (stats.active >= running && stats.queued >= queued)
            return;
        if (sent < running + queued || !price->in_flight) {
            callers_run(price, 1, CALLS_PER_SECOND, 1000 / CALLS_PER_SECOND);
            sent++;
        }
    }
}

static bool freeze_and_watch(const Shop *shop, SpryServer *server, Callers *callers, GError **error) {
    redis_freeze(shop->redis);
    if (shop->cache_pool)
        get_stuck(&callers[PRICE], shop->cache_pool, CACHE_THREADS, CACHE_QUEUE);
    else
        get_stuck(&callers[PRICE], spry_server_pool(server), shop->is_adaptive ? WORKERS - 1 : WORKERS, 0);
    for (int i = 0; i < METHODS; i++)
        callers[i].timeout_ms = (i == PRICE ? shop->cache_pool != NULL : shop->is_adaptive) ? PATIENCE_MS : TIMEOUT_MS;
    callers_run(callers, METHODS, CALLS_PER_SECOND, 1000);
    callers_wait(callers, METHODS);

    Outcomes calls[METHODS];
    for (int i = 0; i < METHODS; i++) {
        calls[i] = callers_take_outcomes(&callers[i]);
        printf("    %-8s  %2u answered, %2u timed out, %2u turned away\n", callers[i].method, calls[i].answered,
               calls[i].timed_out, calls[i].failed);
    }
    print_pool("worker", spry_server_pool(server));
    if (shop->cache_pool)
        print_pool("cache", shop->cache_pool);
    g_autofree char *diagnosis = NULL;
    spry_server_diagnose(server, &diagnosis);
    printf("  The server says: %s\n", diagnosis);
    redis_thaw(shop->redis);

    if (!check(!calls[PRICE].answered, "price did not need the cache", error))
        return false;
    if (shop->is_adaptive)
        return check(!shop->cache_pool || calls[PRICE].failed, "the full pool turned no call away", error)
               && check(all_answered(calls[SEARCH]) && all_answered(calls[CHECKOUT]), "other methods failed", error);
    return check(!calls[SEARCH].answered && !calls[CHECKOUT].answered, "other methods did not fail", error);
}

static bool replay(Shop *shop, GError **error) {
    /* The other two methods answer with their argument. */
    const ShopHandlers handlers = { .price = shop->cache_pool ? defer_price : read_price,
                                    .search = shop_search_reply,
                                    .checkout = shop_checkout_reply };
    Callers callers[METHODS] = { { .method = "price", .call = shop_price_async },
                                 { .method = "search", .call = shop_search_async },
                                 { .method = "checkout", .call = shop_checkout_async } };
    /* On a shared connection, a refusal would wait its turn behind the stuck calls. */
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.timeout_ms = PATIENCE_MS, .calls_per_connection = 1);
    g_autoptr(SpryServer) server = spry_server_new(
        &SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .workers = WORKERS, .no_adaptive = !shop->is_adaptive), error);
    bool happened = server && spry_server_add(server, shop_service_new(&handlers, shop), error)
                    && spry_server_start(server, error) && callers_connect(callers, METHODS, server, &options, error)
                    && works_while_redis_does(callers, error) && freeze_and_watch(shop, server, callers, error);
    callers_close(callers, METHODS);
    return happened;
}

static bool run(const Redis *redis, GError **error) {
    printf("A dead cache: of three methods, only price reads Redis (pid %d). A stuck call gives up after %d ms.\n",
           redis->pid, TIMEOUT_MS);
    printf("\nWith %d workers and --no-adaptive:\n", WORKERS);
    Shop shop = { .redis = redis };
    if (!replay(&shop, error))
        return false;
    puts("Every method fails, even those that never touch the cache.");

    printf("\nWith %d workers and the defaults:\n", WORKERS);
    shop.is_adaptive = true;
    if (!replay(&shop, error))
        return false;
    puts("Only price fails. It cannot take the last worker, so the other methods are unharmed.");

    puts("\nWith the cache reads on their own pool, and deferred replies:");
    g_autoptr(SpryPool) cache_pool = spry_pool_new(
        &SPRY_POOL_OPTIONS(.name = "cache", .max_threads = CACHE_THREADS, .max_queued = CACHE_QUEUE), error);
    shop.cache_pool = cache_pool;
    if (!cache_pool || !replay(&shop, error))
        return false;
    puts("Now price holds no worker, and once its pool is full it says at once that the cache is not keeping up.");
    return true;
}

int main(int argc, char **argv G_GNUC_UNUSED) {
    setlinebuf(stdout);
    if (argc > 1) {
        fputs("Usage: incident-dead-cache, with no arguments\n", stderr);
        return 2;
    }
    Redis redis = { 0 };
    g_autoptr(GError) error = NULL;
    bool happened = redis_start(&redis, &error) && callers_init(&error) && run(&redis, &error);
    redis_stop(&redis);
    if (!happened)
        fprintf(stderr, "dead-cache: %s\n", error->message);
    return happened ? EXIT_SUCCESS : EXIT_FAILURE;
}
