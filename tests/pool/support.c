#include "tests/pool/support.h"

#include "base/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_held(SpryTask *task) {
    Held *self = SPRY_CONTAINER_OF(task, Held, task);
    g_strlcpy(self->thread, spry_thread_name(), sizeof self->thread);
    latch_open(&self->started);
    latch_wait(&self->release);
}

static void finish_held(SpryTask *task, bool ran) {
    if (ran)
        latch_open(&SPRY_CONTAINER_OF(task, Held, task)->finished);
}

SpryTask *held(Held *task) {
    *task = (Held){ { .run = run_held, .finish = finish_held }, LATCH, LATCH, LATCH, "" };
    return &task->task;
}

SpryTask *quick(Held *task) {
    held(task);
    latch_open(&task->release);
    return &task->task;
}

void release_all(Held *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        latch_open(&tasks[i].release);
    for (size_t i = 0; i < count; i++)
        latch_wait(&tasks[i].finished);
}

SpryTask *held_batch(Held *tasks, size_t count) {
    SpryTask *batch = NULL;
    for (size_t i = count; i-- > 0; batch = &tasks[i].task)
        held(&tasks[i])->next = batch;
    return batch;
}

SpryPoolStats stats_of(SpryPool *pool) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(pool, &stats);
    return stats;
}

SpryPool *new_pool(const SpryPoolOptions *options) {
    g_autoptr(GError) error = NULL;
    SpryPool *pool = spry_pool_new(options, &error);
    assert_ok(pool, error);
    return pool;
}

/* No address space holds a stack this large. */
void refuse_threads(bool refuse) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, refuse ? SIZE_MAX / 8 * 7 : (size_t)8 << 20);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
}

int run_program(int (*program)(void), char **output) {
    int ends[2], status;
    ck_assert_int_eq(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        setvbuf(stdout, NULL, _IONBF, 0);
        exit(program());
    }
    close(ends[1]);

    GString *text = g_string_new(NULL);
    char chunk[256];
    for (ssize_t len; (len = read(ends[0], chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, len);
    *output = g_string_free(text, false);
    close(ends[0]);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
