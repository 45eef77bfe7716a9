#include "cglib/turn.h"

#include "pool/shutdown.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
static SpryTurn *holder;
static GQueue waiting;
static _Thread_local SpryTurn *own;

/* The other threads are gone, and their turns with them. */
static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&moved, NULL);
    g_queue_init(&waiting);
    holder = own;
    if (own)
        own->lender = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static bool is_address_of(const SpryServer *server, const char *address) {
    const char *const own_hosts[] = { "localhost", "127.0.0.1", "[::1]", "::1", g_get_host_name() };
    for (size_t i = 0; i < G_N_ELEMENTS(own_hosts); i++) {
        g_autofree char *alias = g_strdup_printf("%s:%u", own_hosts[i], spry_server_port(server));
        if (g_ascii_strcasecmp(address, alias) == 0)
            return true;
    }
    return g_str_equal(address, spry_server_address(server));
}

static bool has_method(const SpryService *service, const char *name) {
    for (uint32_t i = 0; i < service->count; i++)
        if (g_str_equal(service->routes[i].method->name, name))
            return true;
    return false;
}

/* Any call of the service may, since the one that the lender waits for may be queued behind it. */
static bool may_borrow(const SpryCall *call, const SpryTurn *lender) {
    if (!lender->servers || (lender->method && !has_method(call->question.route->service, lender->method)))
        return false;
    g_auto(GStrv) addresses = g_strsplit(lender->servers, ",", -1);
    for (char **address = addresses; *address; address++)
        if (is_address_of(call->caller->config->server, g_strstrip(*address)))
            return true;
    return false;
}

/* With the lock held, as for the next. */
static void pass_on(void) {
    for (GList *link = waiting.head; link; link = link->next) {
        SpryTurn *turn = link->data;
        if (holder && !may_borrow(turn->call, holder))
            continue;
        g_queue_unlink(&waiting, link);
        turn->lender = holder;
        holder = turn;
        break;
    }
    pthread_cond_broadcast(&moved);
}

static void await_own(void) {
    while (holder != own)
        pthread_cond_wait(&moved, &lock);
}

void spry_turn_take(SpryTurn *turn) {
    own = turn->link.data = turn;
    pthread_mutex_lock(&lock);
    g_queue_push_tail_link(&waiting, &turn->link);
    if (!holder || holder->servers)
        pass_on();
    await_own();
    pthread_mutex_unlock(&lock);
}

void spry_turn_end(SpryTurn *turn) {
    own = NULL;
    pthread_mutex_lock(&lock);
    holder = turn->lender;
    pass_on();
    pthread_mutex_unlock(&lock);
}

/* A handler that waits for the drain would keep the queued calls from running. */
static void step_aside(bool entering, bool is_outermost) {
    static _Thread_local SpryTurn *given_up;
    if (!is_outermost)
        return;
    if (entering && own)
        spry_turn_end(given_up = own);
    else if (!entering && given_up && !spry_shutdown_is_in_exit())
        spry_turn_take(g_steal_pointer(&given_up));
}

static void listen_to_shutdown(void) {
    static SpryShutdownListener listener = { .notify = step_aside };
    spry_shutdown_listen(&listener);
}

void spry_turn_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, listen_to_shutdown);
}

bool spry_turn_is_mine(void) {
    return own != NULL;
}

void spry_turn_lend(const char *servers, const char *method) {
    if (!own)
        return;
    pthread_mutex_lock(&lock);
    own->servers = servers;
    own->method = method;
    pass_on();
    pthread_mutex_unlock(&lock);
}

void spry_turn_reclaim(void) {
    if (!own)
        return;
    pthread_mutex_lock(&lock);
    own->servers = NULL;
    await_own();
    pthread_mutex_unlock(&lock);
}
