#include "net/login/errand.h"

#include "pool/pool.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    THREADS = 8,
    QUEUE = 1024,
    NICENESS = 5, /* Each then gets a third of the time of a thread that serves calls. */
};

struct SpryErrand {
    SpryTask task;
    SpryJob back;
    SpryPool *pool;
    const SpryErrandType *type;
    void *data;
    pthread_mutex_t lock;
    SpryLoop *loop; /* NULL once cancelled. The loop writes it under the lock. */
};

/* On Linux this concerns the one thread. */
static void give_way(void *data G_GNUC_UNUSED) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, (id_t)getpid()) + NICENESS);
}

static SpryPool *new_pool(const char *name, void (*thread_start)(void *data)) {
    return spry_pool_new(
        &SPRY_POOL_OPTIONS(.name = name, .max_threads = THREADS, .max_queued = QUEUE, .thread_start = thread_start),
        NULL);
}

SpryPool *spry_server_login_pool_new(void) {
    return new_pool("thrift-login", give_way);
}

static SpryPool *client_pool;

static void make_client_pool(void) {
    client_pool = new_pool("thrift-clogin", NULL);
}

SpryPool *spry_client_login_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_client_pool);
    return client_pool;
}

static void end(SpryErrand *errand, void (*last)(void *data)) {
    void *data = errand->data;
    pthread_mutex_destroy(&errand->lock);
    g_free(errand);
    last(data);
}

static void come_back(SpryJob *job) {
    SpryErrand *errand = SPRY_CONTAINER_OF(job, SpryErrand, back);
    pthread_mutex_lock(&errand->lock); /* The login thread may not have let go yet. */
    pthread_mutex_unlock(&errand->lock);
    end(errand, errand->loop ? errand->type->done : errand->type->drop);
}

static void run(SpryTask *task) {
    SpryErrand *errand = SPRY_CONTAINER_OF(task, SpryErrand, task);
    errand->type->work(errand->data);
    pthread_mutex_lock(&errand->lock);
    SpryLoop *loop = errand->loop;
    if (loop)
        spry_loop_post(loop, &errand->back);
    pthread_mutex_unlock(&errand->lock);
    if (!loop)
        end(errand, errand->type->drop);
}

SpryErrand *spry_errand_start(SpryPool *pool, const SpryErrandType *type, void *data) {
    SpryErrand *errand = g_new(SpryErrand, 1);
    *errand = (SpryErrand){
        .task.run = run,
        .back.run = come_back,
        .pool = pool,
        .type = type,
        .data = data,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .loop = spry_loop_current(),
    };
    if (spry_pool_offer(pool, &(SpryTask *){ &errand->task }) == SPRY_OK)
        return errand;
    g_free(errand);
    return NULL;
}

void spry_errand_cancel(SpryErrand *errand) {
    if (!errand)
        return;
    if (spry_pool_withdraw(errand->pool, &errand->task)) {
        end(errand, errand->type->drop);
        return;
    }
    pthread_mutex_lock(&errand->lock);
    errand->loop = NULL;
    pthread_mutex_unlock(&errand->lock);
}
