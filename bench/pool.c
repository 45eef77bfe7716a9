/* bench-pool: tasks a second through a SpryPool or a GThreadPool. Each producer submits a burst of tasks one by one,
 * waits until they have run, and starts again. A task only counts itself. */
#include "measure.h"

#include <pthread.h>
#include <semaphore.h>
#include <spry/spry.h>
#include <stdatomic.h>

enum {
    BURST = 1000
};

typedef struct Producer Producer;

typedef struct {
    SpryTask task;
    Producer *producer;
} Job;

struct Producer {
    pthread_t thread;
    double submitted;
    sem_t burst_done;
    Job jobs[BURST];
    atomic_int unfinished;
};

static SpryPool *ours; /* One of these two is NULL. */
static GThreadPool *theirs;
static double deadline;

static void run(SpryTask *task) {
    Producer *producer = SPRY_CONTAINER_OF(task, Job, task)->producer;
    if (--producer->unfinished == 0)
        sem_post(&producer->burst_done);
}

static void run_for_glib(void *task, void *data G_GNUC_UNUSED) {
    run(task);
}

static void *produce(void *data) {
    Producer *producer = data;
    do {
        producer->unfinished = BURST;
        for (Job *job = producer->jobs; job < producer->jobs + BURST; job++) {
            *job = (Job){ { .run = run }, producer };
            require(ours ? spry_pool_submit(ours, &job->task) == SPRY_OK : g_thread_pool_push(theirs, &job->task, NULL),
                    "a task was refused");
        }
        sem_wait(&producer->burst_done);
        producer->submitted += BURST;
    } while (now() < deadline);
    return NULL;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: spry|glib PRODUCERS WORKERS SECONDS");
    uint32_t count = (uint32_t)strtoul(argv[2], NULL, 10), workers = (uint32_t)strtoul(argv[3], NULL, 10);
    if (g_str_equal(argv[1], "spry"))
        ours = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = workers, .max_queued = count * BURST), NULL);
    else
        theirs = g_thread_pool_new(run_for_glib, NULL, (int)workers, TRUE, NULL);
    require(ours ? spry_pool_prestart(ours, NULL) : theirs != NULL, "cannot start the workers");

    g_autofree Producer *producers = g_new0(Producer, count);
    double start = now(), tasks = 0;
    deadline = start + g_ascii_strtod(argv[4], NULL);
    for (uint32_t i = 0; i < count; i++) {
        sem_init(&producers[i].burst_done, 0, 0);
        require(pthread_create(&producers[i].thread, NULL, produce, &producers[i]) == 0, "cannot start a producer");
    }
    for (uint32_t i = 0; i < count; i++) {
        pthread_join(producers[i].thread, NULL);
        tasks += producers[i].submitted;
    }
    printf("rate=%f\n", tasks / (now() - start));

    spry_pool_free(ours);
    if (theirs)
        g_thread_pool_free(theirs, FALSE, TRUE);
    return EXIT_SUCCESS;
}
