#include "client/link/dial.h"

#include "client/link/socks.h"
#include "client/process/lookup.h"
#include "net/socket/socket.h"

#include <errno.h>
#include <unistd.h>

struct SpryDial {
    SpryLoop *loop;
    uint32_t timeout_ms; /* For the lookup, and for each address. */
    SpryDialDone done;
    void *data;

    SpryLookup *lookup; /* Under way, or NULL. */
    GArray *addresses;
    guint tried;
    int fd; /* For the address being tried, after the lookup. */
    SpryWatch watch;
    SpryTimer timer;
    SprySocks socks; /* Its `proxy` is NULL if there is none. */
};

static void free_dial(SpryDial *dial) {
    g_clear_pointer(&dial->addresses, g_array_unref);
    spry_lookup_cancel(dial->lookup);
    spry_timer_set(&dial->timer, SPRY_NEVER);
    g_free(dial);
}

static void finish(SpryDial *dial, int fd, const char *why) {
    dial->done(dial->data, fd, why);
    free_dial(dial);
}

/* Stops watching the descriptor, and returns it. */
static int release_socket(SpryDial *dial) {
    spry_watch_set(&dial->watch, false);
    return dial->fd;
}

/* Waits for the descriptor. On failure that is closed, and errno is set. */
static bool await_socket(SpryDial *dial, short what, void (*ready)(SpryWatch *watch)) {
    spry_watch_init(&dial->watch, dial->loop, dial->fd, what, ready);
    if (spry_watch_set(&dial->watch, true))
        return true;
    spry_socket_discard(dial->fd);
    return false;
}

static void on_connected(SpryWatch *watch);

/* `failure` is the errno of the address before. */
static void try_next(SpryDial *dial, int failure) {
    while (dial->tried < dial->addresses->len) {
        dial->fd = spry_connect(&g_array_index(dial->addresses, SpryAddress, dial->tried++));
        if (dial->fd >= 0 && await_socket(dial, EV_WRITE, on_connected)) {
            spry_timer_set(&dial->timer, spry_after(dial->loop->now, dial->timeout_ms));
            return;
        }
        failure = errno;
    }
    g_autofree char *why = g_strconcat(dial->socks.proxy ? "the SOCKS proxy: " : "", g_strerror(failure), NULL);
    finish(dial, -1, why);
}

static void talk_to_proxy(SpryWatch *watch) {
    SpryDial *dial = SPRY_CONTAINER_OF(watch, SpryDial, watch);
    SprySocksState state = spry_socks_advance(&dial->socks, dial->fd);
    if (state == SPRY_SOCKS_DONE)
        finish(dial, release_socket(dial), NULL);
    else if (state == SPRY_SOCKS_FAILED)
        finish(dial, spry_socket_discard(release_socket(dial)), dial->socks.failure);
}

static void on_connected(SpryWatch *watch) {
    SpryDial *dial = SPRY_CONTAINER_OF(watch, SpryDial, watch);
    int failure = spry_socket_error(dial->fd);
    if (failure) {
        close(release_socket(dial));
        try_next(dial, failure);
    } else if (dial->socks.proxy) {
        dial->socks = (SprySocks){ .proxy = dial->socks.proxy, .server = dial->socks.server };
        spry_watch_set(watch, false);
        if (await_socket(dial, EV_READ, talk_to_proxy))
            talk_to_proxy(watch);
        else
            try_next(dial, errno);
    } else {
        finish(dial, release_socket(dial), NULL);
    }
}

static void on_timeout(SpryTimer *timer) {
    SpryDial *dial = SPRY_CONTAINER_OF(timer, SpryDial, timer);
    if (dial->lookup) {
        finish(dial, -1, "looking the proxy's name up timed out");
        return;
    }
    close(release_socket(dial));
    try_next(dial, ETIMEDOUT);
}

static void on_resolved(void *data, GArray *addresses, const char *why) {
    SpryDial *dial = data;
    dial->lookup = NULL;
    if (!addresses) {
        finish(dial, -1, why);
        return;
    }
    dial->addresses = g_array_ref(addresses);
    try_next(dial, EADDRNOTAVAIL);
}

SpryDial *spry_dial_start(SpryLoop *loop, const SpryEndpoint *server, const SpryClientSettings *settings,
                          SpryDialDone done, void *data) {
    const SpryEndpoint *proxy = settings->proxy.host ? &settings->proxy : NULL, *first = proxy ? proxy : server;
    SpryDial *dial = g_new(SpryDial, 1);
    *dial = (SpryDial){
        .loop = loop,
        .timeout_ms = settings->options.connect_timeout_ms,
        .socks = { .proxy = proxy, .server = server },
        .done = done,
        .data = data,
        .lookup = spry_lookup_start(loop, first->host, first->port, on_resolved, dial),
    };
    spry_timer_init(&dial->timer, loop, on_timeout);
    if (spry_needs_lookup(first->host))
        spry_timer_set(&dial->timer, spry_after(loop->now, dial->timeout_ms));
    return dial;
}

void spry_dial_cancel(SpryDial *dial) {
    if (!dial)
        return;
    if (!dial->lookup)
        close(release_socket(dial));
    free_dial(dial);
}
