/* The life of a pool's threads.
 *
 * A worker takes the lock once a task, or once a batch of calls: it frees the place of the last one, and takes the next
 * or parks. Only then does it call `finish`. One worker is woken at a time, and wakes another only if it leaves work in
 * the queue, so a burst of short tasks stays on few threads while tasks that block spread over all. */
#include "pool/worker.h"

#include "base/ambient.h"
#include "base/log.h"
#include "base/thread.h"
#include "pool/batch.h"
#include "pool/context.h"
#include "pool/lifetime.h"

#include <semaphore.h>
#include <string.h>

/* How often a waiter tries again for a thread that the system refused. */
#define START_RETRY (100 * SPRY_MS)

enum {
    RETIRE_RETRY_MS = 1000, /* The least rest of a worker that a reservation keeps from retiring. */
};

typedef struct Worker {
    SpryPool *pool;
    struct Worker *outer;  /* The one in whose task's wait this turn runs, or NULL. */
    unsigned excused_at;   /* The `shutdown_depth` at which it has entered the shutdown, or 0. */
    SpryTask *task;        /* Taken, and not yet started. */
    GList link;            /* In the pool's `parked`. */
    sem_t bell;            /* Rung once for each time that `woken` is set. */
    bool woken;            /* Under the lock: another thread took this one off `parked`. */
    bool resting;          /* It parked, and has not looked at `woken` since. */
    bool has_left;         /* It no longer counts among the pool's `threads`. */
    uint32_t idle_ms;      /* How long it rests before it asks whether to retire. */
    unsigned asides;       /* How deeply it has stepped aside. */
    SpryTime turn_ends_at; /* 0 unless it is no thread, but a turn on the pool's context. */
    SpryErrand errand;     /* Under the lock: what it does while it is parked. */
    SpryBatch batch;       /* It begins with `task`. */
    SpryTaskList done;     /* Calls that have given up their places, and are yet to be finished. */
} Worker;

static _Thread_local Worker *own_worker;
static _Thread_local unsigned shutdown_depth;

/* A forked child's thread serves no pool. */
static void after_fork_in_child(void) {
    own_worker = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* True only when every thread has stepped aside. */
static bool needs_stand_in(const SpryPool *pool) {
    return pool->threads == pool->aside && !pool->starting && spry_pool_has_backlog(pool);
}

/* The caller must ring the worker's bell. */
static Worker *unpark(SpryPool *pool) {
    Worker *worker = g_queue_pop_head_link(&pool->parked)->data;
    worker->woken = true;
    pool->waking++;
    if (SPRY_UNLIKELY(worker->errand.interrupt))
        worker->errand.interrupt(worker->errand.data);
    return worker;
}

void spry_workers_wake_all(SpryPool *pool) {
    while (pool->parked.head)
        sem_post(&unpark(pool)->bell);
}

/* While the first thread is being made there is no room yet, so others wait for it. */
bool spry_worker_start_if_due(SpryPool *pool, SpryTask *task) {
    while (SPRY_UNLIKELY(!pool->threads && pool->starting))
        pthread_cond_wait(&pool->settled, &pool->lock);
    uint32_t wanted_threads = spry_pool_has_room(pool) ? pool->settings.core_threads : pool->settings.max_threads;
    return pool->threads + pool->starting < wanted_threads && spry_worker_start(pool, task);
}

SpryStatus spry_pool_find_place(SpryPool *pool, SpryTask *task) {
    bool was_shut_down = pool->shut_down, started = spry_worker_start_if_due(pool, task);
    if (!started && pool->shut_down != was_shut_down)
        return SPRY_SHUT_DOWN;
    if (!started && !spry_pool_has_room(pool))
        return SPRY_OVERLOADED;

    pool->admitted++;
    pool->submitted += task != NULL;
    if (task && !started)
        spry_queue_push(&pool->queue, task);
    return SPRY_OK;
}

/* Says whether the first of `line` has got a place. If not, it goes to the end of those that are over their share. */
static bool admit_first(SpryPool *pool, SpryTaskQueue *line, SpryTime now) {
    SpryTask *task = spry_queue_pop(line);
    if (spry_shares_judge(&pool->shares, spry_task_ticket(task), now) != SPRY_SHARE_ENTERS) {
        spry_queue_push(&pool->over_share, task);
        return false;
    }
    spry_shares_enter(&pool->shares, spry_task_ticket(task));
    pool->admitted++;
    pool->submitted++;
    return true;
}

/* Calls stay in their lists while a thread starts, so that the pool never seems to have run dry. */
static void admit_standby(SpryPool *pool) {
    if (pool->threads + pool->starting < pool->settings.max_threads && !spry_pool_has_room(pool))
        spry_worker_start(pool, NULL);
    SpryTime now = spry_now();
    for (bool may_enter = true; may_enter && pool->over_share.length && spry_pool_has_room(pool);)
        may_enter = admit_first(pool, &pool->over_share, now);
    while (pool->standby.length && spry_pool_has_room(pool))
        admit_first(pool, &pool->standby, now);
}

static inline SpryTicket *next_call(SpryPool *pool) {
    spry_pool_count_others(pool);
    return spry_shares_next(&pool->shares);
}

/* Among a user's tasks, calls have the priority 0. */
static SpryTask *take_task(SpryPool *pool, SpryTime now) {
    SpryTicket *call = next_call(pool);
    if (!call)
        return spry_queue_pop(&pool->queue);
    if (SPRY_UNLIKELY(pool->queue.length)) {
        const SpryTask *other = spry_queue_peek(&pool->queue);
        int32_t priority = pool->settings.order == SPRY_QUEUE_PRIORITY ? other->priority : 0;
        if (priority ? priority > 0 : spry_task_submitted(other) <= spry_task_submitted(spry_ticket_task(call)))
            return spry_queue_pop(&pool->queue);
    }
    spry_shares_start(&pool->shares, call, now);
    return spry_ticket_task(call);
}

static void put_back(SpryPool *pool, SpryTask *task) {
    if (spry_task_kind(task) != SPRY_TASK_CALL) {
        spry_queue_put_back(&pool->queue, task);
        return;
    }
    spry_shares_end(&pool->shares, spry_task_ticket(task), -1);
    spry_shares_enter(&pool->shares, spry_task_ticket(task));
}

SPRY_RARE void tend_standby_and_context(SpryPool *pool) {
    if (pool->standby.length | pool->over_share.length)
        admit_standby(pool);
    if (pool->source)
        spry_context_follow(pool);
}

void spry_pool_unlock(SpryPool *pool) {
    Worker *next = NULL;
    if (SPRY_UNLIKELY(pool->standby.length | pool->over_share.length | (uintptr_t)pool->source))
        tend_standby_and_context(pool);
    if (!pool->waking && pool->parked.head
        && (pool->queue.length || pool->booked || next_call(pool) || spry_pool_has_run_dry(pool))) {
        next = unpark(pool);
    } else if (SPRY_UNLIKELY(needs_stand_in(pool))) {
        spry_worker_start(pool, NULL);
    }
    GError *failure = g_steal_pointer(&pool->start_failure);
    pthread_mutex_unlock(&pool->lock);

    if (next)
        sem_post(&next->bell);
    if (SPRY_UNLIKELY(failure)) {
        static SpryLogLimit limit;
        spry_warn_limited(&limit, "%s", failure->message);
        g_error_free(failure);
    }
}

/* False if `timeout_ms` passes first. */
static bool hear_bell(Worker *self, uint32_t timeout_ms) {
    if (timeout_ms == SPRY_UNLIMITED) {
        spry_sem_wait(&self->bell);
        return true;
    }
    return spry_sem_wait_until(&self->bell, spry_after(spry_now(), timeout_ms));
}

/* With the lock held, as for the next five. */
static void stop_resting(Worker *self, bool heard_bell) {
    if (!self->resting)
        return;
    self->resting = false;
    if (!self->woken) {
        g_queue_unlink(&self->pool->parked, &self->link);
        return;
    }
    self->woken = false;
    self->pool->waking--;
    if (!heard_bell) /* The waker has unlocked and is about to ring; the bell must outlive that. */
        hear_bell(self, SPRY_UNLIMITED);
}

/* There is a thread too many when the pool shrinks, or when one that had a stand-in comes back. */
static bool must_leave(const SpryPool *pool) {
    return spry_pool_has_run_dry(pool) || pool->threads - pool->aside > pool->settings.max_threads;
}

static bool may_retire(const SpryPool *pool) {
    if (pool->threads <= pool->settings.core_threads || spry_pool_waiting(pool))
        return false;
    bool is_last = pool->threads - pool->aside == 1;
    return !pool->reserved || (!is_last && pool->admitted <= spry_pool_places(pool, pool->threads - 1));
}

/* Leaves the pool, takes a task or parks. */
static void choose_next(Worker *self, bool idled_enough, SpryTime now) {
    SpryPool *pool = self->pool;
    if (SPRY_UNLIKELY(self->turn_ends_at) && (!spry_pool_waiting(pool) || now >= self->turn_ends_at)) {
        self->has_left = true;
        return;
    }
    if (pool->booked)
        spry_batches_tend(pool, now, &self->done);
    if (must_leave(pool) || (idled_enough && may_retire(pool))) {
        self->has_left = true;
        pool->threads--;
        spry_pool_resize_shares(pool);
        return;
    }
    self->task = take_task(pool, now);
    if (self->task && pool->shares.all.waiting && spry_task_kind(self->task) == SPRY_TASK_CALL)
        spry_batch_open(&self->batch, pool, self->task, now);
    if (self->task)
        return;
    self->resting = true;
    self->idle_ms = pool->threads > pool->settings.core_threads ? pool->settings.keep_alive_ms : SPRY_UNLIMITED;
    g_queue_push_head_link(&pool->parked, &self->link);
}

/* A turn needs no stand-in, since a wait on its thread takes further turns. */
static bool is_counted(const Worker *self) {
    return !self->has_left && !self->turn_ends_at;
}

/* Inside `finish` a worker has parked already, or holds its next task: it gives up either. */
static void step_aside(Worker *self) {
    stop_resting(self, false);
    if (self->task)
        put_back(self->pool, g_steal_pointer(&self->task));
    if (self->asides++ == 0) {
        self->pool->living_aside++;
        self->pool->aside += is_counted(self);
    }
    pthread_cond_broadcast(&self->pool->settled);
}

static void step_back(Worker *self) {
    if (--self->asides == 0) {
        self->pool->living_aside--;
        self->pool->aside -= is_counted(self);
    }
}

/* Takes the next task or parks, unlocks, and finishes the calls that have been ended. */
static void move_on(Worker *self, bool idled_enough, SpryTime now) {
    choose_next(self, idled_enough, now);
    spry_pool_unlock(self->pool);
    for (SpryTask *call; (call = self->done.first); call->finish(call, true))
        self->done.first = call->next;
}

static SpryTime note_start(SpryTask *task, SpryTime now) {
    task->reserved[SPRY_TASK_STARTED] = (uint64_t)MAX(now, spry_task_submitted(task));
    return spry_task_started(task);
}

/* This and the next take the time, and return it. One task's end serves as the next one's start, unless a user's
 * `finish` came between. */
static SpryTime run_calls(Worker *self, SpryTime now) {
    SpryPool *pool = self->pool;
    SpryTask *call, *next = g_steal_pointer(&self->task);
    do {
        call = next;
        note_start(call, now);
        call->run(call);
        now = spry_now();
        call->reserved[SPRY_TASK_ENDED] = (uint64_t)now;
    } while ((next = spry_batch_advance(&self->batch)));

    pthread_mutex_lock(&pool->lock);
    if (self->batch.count)
        spry_batch_end(&self->batch, pool, &self->done);
    spry_pool_end_call(pool, call);
    spry_task_list_add(&self->done, call);
    move_on(self, pool->settings.keep_alive_ms == 0, now);
    return now;
}

/* One that has no `finish` may be gone once it has run. */
static SpryTime run_task(Worker *self, SpryTime now) {
    SpryPool *pool = self->pool;
    SpryTask *task = g_steal_pointer(&self->task);
    void (*finish)(SpryTask *, bool) = task->finish;
    SpryTaskKind kind = spry_task_kind(task);
    SpryTime submitted = spry_task_submitted(task), started = note_start(task, now);
    task->run(task);
    SpryTime ended = spry_now();

    pthread_mutex_lock(&pool->lock);
    spry_pool_record_times(pool, submitted, started, ended);
    if (kind == SPRY_TASK_PERIODIC)
        pool->reserved++;
    else
        pool->admitted--;
    bool is_users_finish = finish && kind != SPRY_TASK_MUST_RUN;
    if (is_users_finish)
        pool->finishing++;
    move_on(self, pool->settings.keep_alive_ms == 0, ended);
    if (!finish)
        return ended;
    task->reserved[SPRY_TASK_ENDED] = (uint64_t)ended;
    finish(task, true);
    if (is_users_finish)
        pool->finishing--;
    return self->task && is_users_finish ? spry_now() : ended;
}

/* Rests if the worker has parked, then looks at the queue once. Returns the time. */
static SpryTime look_for_task(Worker *self) {
    SpryPool *pool = self->pool;
    bool timed_out = self->resting && !hear_bell(self, self->idle_ms);
    SpryTime now = spry_now();

    pthread_mutex_lock(&pool->lock);
    stop_resting(self, !timed_out);
    move_on(self, timed_out, now);
    if (timed_out)
        self->idle_ms = MAX(self->idle_ms, RETIRE_RETRY_MS);
    return now;
}

static void free_worker(Worker *worker) {
    sem_destroy(&worker->bell);
    spry_pool_unref(worker->pool);
    g_free(worker);
}

static void serve(Worker *self) {
    for (SpryTime now = spry_now(); !self->has_left;)
        now = !self->task                                    ? look_for_task(self)
              : spry_task_kind(self->task) == SPRY_TASK_CALL ? run_calls(self, now)
                                                             : run_task(self, now);
}

static void stop_living(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->living--;
    pthread_cond_broadcast(&pool->settled);
    pthread_mutex_unlock(&pool->lock);
}

/* The thread may be in a task already, which then waits for this one. */
void spry_worker_take_turn(SpryPool *pool, SpryTime until) {
    Worker self = { .pool = pool, .outer = own_worker, .turn_ends_at = until };
    SpryAmbient outer_ambient = spry_ambient_capture();
    own_worker = &self;
    spry_ambient = (SpryAmbient){ .deadline = SPRY_NEVER, .strand = outer_ambient.strand };
    pthread_mutex_lock(&pool->lock);
    pool->living++;
    pthread_mutex_unlock(&pool->lock);
    serve(&self);
    stop_living(pool);
    spry_ambient = outer_ambient;
    own_worker = self.outer;
}

static void work(void *data) {
    Worker *self = own_worker = data;
    SpryPool *pool = self->pool;
    spry_sem_wait(&self->bell);
    if (pool->settings.thread_start)
        pool->settings.thread_start(pool->settings.data);
    serve(self);
    if (pool->settings.thread_stop)
        pool->settings.thread_stop(pool->settings.data);

    own_worker = NULL;
    stop_living(pool);
    free_worker(self);
}

/* The pattern is no printf format: all but its first "%d" is text. */
static char *name_thread(const SpryPoolOptions *settings, uint64_t number) {
    const char *pattern = settings->thread_name;
    if (!pattern)
        return g_strdup_printf("%s-%" G_GUINT64_FORMAT, settings->name, number);
    const char *mark = strstr(pattern, "%d");
    if (!mark)
        return g_strdup(pattern);
    return g_strdup_printf("%.*s%" G_GUINT64_FORMAT "%s", (int)(mark - pattern), pattern, number, mark + 2);
}

/* Nobody counts on a thread until it is there, and it does nothing until it is counted. */
bool spry_worker_start(SpryPool *pool, SpryTask *task) {
    if (pool->start_failure)
        return false;
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){ .pool = spry_pool_ref(pool), .task = task, .link.data = worker };
    sem_init(&worker->bell, 0, 0);
    uint64_t number = ++pool->threads_named;
    g_autofree char *name = name_thread(&pool->settings, number);
    SpryThreadOptions options = {
        .name = name,
        .stack_size = pool->settings.stack_size,
        .is_optional = pool->threads > pool->aside,
        .may_share_name = pool->settings.thread_name != NULL,
    };

    pool->starting++;
    if (pool->parked.head && !pool->waking && spry_pool_waiting(pool))
        sem_post(&unpark(pool)->bell);
    pthread_mutex_unlock(&pool->lock);
    pthread_t thread;
    GError *failure = NULL;
    bool started = spry_thread_start_with(&thread, options, work, worker, &failure);
    pthread_mutex_lock(&pool->lock);
    pool->starting--;
    pthread_cond_broadcast(&pool->settled);

    if (!started) {
        g_clear_error(&pool->start_failure);
        pool->start_failure = failure;
        pool->threads_named -= pool->threads_named == number;
        free_worker(worker);
        return false;
    }
    pthread_detach(thread);
    pool->threads++;
    spry_pool_resize_shares(pool);
    pool->living++;
    pool->largest_threads = MAX(pool->largest_threads, pool->threads);
    sem_post(&worker->bell);
    return true;
}

bool spry_worker_set_errand(SpryErrand errand) {
    Worker *self = own_worker;
    pthread_mutex_lock(&self->pool->lock);
    bool is_idle = self->resting && !self->woken && !self->done.first;
    self->errand = is_idle ? errand : (SpryErrand){ 0 };
    pthread_mutex_unlock(&self->pool->lock);
    return is_idle;
}

void spry_worker_enter_shutdown(void) {
    shutdown_depth++;
    for (Worker *worker = own_worker; worker && !worker->excused_at; worker = worker->outer) {
        worker->excused_at = shutdown_depth;
        pthread_mutex_lock(&worker->pool->lock);
        worker->pool->in_shutdown++;
        step_aside(worker);
        spry_pool_unlock(worker->pool);
    }
}

void spry_worker_leave_shutdown(void) {
    for (Worker *worker = own_worker; worker && worker->excused_at == shutdown_depth; worker = worker->outer) {
        worker->excused_at = 0;
        pthread_mutex_lock(&worker->pool->lock);
        worker->pool->in_shutdown--;
        step_back(worker);
        spry_pool_unlock(worker->pool);
    }
    shutdown_depth--;
}

/* A waiter does not wait for threads that wait for it, or with it. */
static bool is_done(const SpryPool *pool, bool from_inside) {
    uint32_t excused = from_inside ? pool->living_aside : shutdown_depth ? pool->in_shutdown : 0;
    return spry_pool_has_run_dry(pool) && pool->living == excused;
}

bool spry_workers_wait(SpryPool *pool, SpryTime deadline) {
    Worker *self = own_worker && own_worker->pool == pool ? own_worker : NULL;
    pthread_mutex_lock(&pool->lock);
    if (self)
        step_aside(self);
    bool done;
    for (;;) {
        spry_pool_unlock(pool); /* Finds a thread for whatever this one gave up. */
        pthread_mutex_lock(&pool->lock);
        done = is_done(pool, self);
        if (done || spry_now() >= deadline)
            break;
        SpryTime until = needs_stand_in(pool) ? MIN(deadline, spry_now() + START_RETRY) : deadline;
        spry_context_wait_for(pool, &pool->settled, &pool->lock, until);
    }
    if (self)
        step_back(self);
    spry_pool_unlock(pool);
    return done;
}
