/* bench-load: a closed loop of calls on loopback. Each connection sends DEPTH copies of a request, waits for as many
 * replies, compares them with the expected bytes, and starts its next turn. Latency is that of a turn. The clock
 * starts once every connection has had one. open_loop.c has the other kind of load. */
#include "load.h"

#include <sched.h>

typedef struct {
    int fd;
    bool is_blocked;
    size_t sent, received;
    double started;
} Connection;

static GString *requests, *replies; /* Of one turn. */
static GArray *latencies;           /* Microseconds, as doubles. */
static Connection *connections;
static bool is_timed;
static char *input;
static int poller;

static void send_more(Connection *connection) {
    ssize_t len =
        send(connection->fd, requests->str + connection->sent, requests->len - connection->sent, MSG_NOSIGNAL);
    require(len >= 0 || errno == EAGAIN, "the server closed a connection");
    connection->sent += (size_t)MAX(len, 0);
    bool is_blocked = connection->sent < requests->len;
    if (is_blocked != connection->is_blocked)
        epoll_ctl(poller, EPOLL_CTL_MOD, connection->fd,
                  &(struct epoll_event){ EPOLLIN | (is_blocked ? EPOLLOUT : 0), { connection } });
    connection->is_blocked = is_blocked;
}

static void start_turn(Connection *connection) {
    connection->sent = connection->received = 0;
    connection->started = now();
    send_more(connection);
}

static void receive(Connection *connection) {
    ssize_t len = recv(connection->fd, input, replies->len - connection->received, 0);
    if (len < 0 && errno == EAGAIN)
        return;
    require(len > 0, "the server closed a connection");
    require(memcmp(input, replies->str + connection->received, (size_t)len) == 0, "wrong reply");
    connection->received += (size_t)len;
    if (connection->received == replies->len) {
        double latency = (now() - connection->started) * G_USEC_PER_SEC;
        g_array_append_val(latencies, latency);
        if (is_timed)
            start_turn(connection);
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A turn that is still open counts if it is slow already, or a connection that starves would not show. */
static void print_figures(size_t count, size_t depth, double start) {
    double end = now(), rate = (double)(latencies->len * depth) / (end - start), sum = 0;
    for (guint i = 0; i < latencies->len; i++)
        sum += g_array_index(latencies, double, i);
    double mean = sum / latencies->len;
    for (size_t i = 0; i < count; i++) {
        double age = (end - connections[i].started) * G_USEC_PER_SEC;
        if (age > mean)
            g_array_append_val(latencies, age);
    }
    g_array_sort(latencies, compare);
    const double *sorted = &g_array_index(latencies, double, 0);
    size_t turns = latencies->len;
    printf("rate=%f mean=%f p50=%f p99=%f\n", rate, mean, sorted[turns / 2], sorted[turns * 99 / 100]);
}

/* With a core to itself the load polls, so that no server pays for waking it. */
static int poll_timeout_ms(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1 ? 0 : 10;
}

static void serve_events(int timeout_ms) {
    struct epoll_event events[MAX_EVENTS];
    int ready = epoll_wait(poller, events, MAX_EVENTS, timeout_ms);
    for (int i = 0; i < ready; i++) {
        if (events[i].events & EPOLLOUT)
            send_more(events[i].data.ptr);
        if (events[i].events != EPOLLOUT)
            receive(events[i].data.ptr);
    }
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "open") == 0) {
        run_open_loop(argc - 2, argv + 2);
        return EXIT_SUCCESS;
    }
    require(argc == 7, "usage: PORT REQUEST_FILE REPLY_FILE CONNECTIONS DEPTH SECONDS");
    size_t count = strtoul(argv[4], NULL, 10), depth = strtoul(argv[5], NULL, 10);
    requests = repeated(argv[2], depth);
    replies = repeated(argv[3], depth);
    input = g_malloc(replies->len);
    latencies = g_array_sized_new(FALSE, FALSE, sizeof(double), 1 << 20);
    poller = epoll_create1(0);
    connections = g_new0(Connection, count);
    for (size_t i = 0; i < count; i++) {
        connections[i].fd = dial(argv[1]);
        epoll_ctl(poller, EPOLL_CTL_ADD, connections[i].fd, &(struct epoll_event){ EPOLLIN, { &connections[i] } });
    }

    /* One turn each and no more: a server that accepts one connection between rounds of work would need minutes. */
    int timeout_ms = poll_timeout_ms();
    for (size_t i = 0; i < count; i++)
        start_turn(&connections[i]);
    while (latencies->len < count)
        serve_events(timeout_ms);

    g_array_set_size(latencies, 0);
    is_timed = true;
    double start = now(), end = start + g_ascii_strtod(argv[6], NULL);
    for (size_t i = 0; i < count; i++)
        start_turn(&connections[i]);
    while (now() < end || latencies->len == 0)
        serve_events(timeout_ms);
    print_figures(count, depth, start);
    return EXIT_SUCCESS;
}
