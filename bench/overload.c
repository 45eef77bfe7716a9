/* bench-overload: how a server holds up under crowds and rude clients. Each scene forks a server, and compares it with
 * itself undisturbed. */
#include "probe.h"

#include <arpa/inet.h>
#include <signal.h>
#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CLIENTS = 16,
    ROUNDS = 9,
    SECOND = G_USEC_PER_SEC,
};

static void require(bool holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static void ping(SpryCall *call) {
    probe_ping_reply(call);
}

static void echo(SpryCall *call, SpryBytes data) {
    probe_echo_reply(call, data);
}

typedef struct {
    pid_t pid;
    uint16_t port;
    SpryClient *clients[CLIENTS];
} Server;

static void report_port(SpryServer *server, void *pipe_end) {
    require(write(*(int *)pipe_end, &(uint16_t){ spry_server_port(server) }, sizeof(uint16_t)) > 0, "write");
}

static void ignore(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                   const char *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {}

/* Before this process has threads. */
static Server fork_server(SpryServerOptions options) {
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    Server child = { .pid = fork() };
    if (child.pid != 0) {
        require(read(ends[0], &child.port, sizeof child.port) > 0, "starting a server");
        return child;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, ignore, NULL);
    options.port = SPRY_NONE;
    options.on_ready = report_port;
    options.data = &ends[1];
    SpryServer *server = spry_server_new(&options, NULL);
    SpryService *service = probe_service_new(&(ProbeHandlers){ .ping = ping, .echo = echo }, NULL);
    _exit(!(spry_server_add(server, service, NULL) && spry_server_run(server, NULL)));
}

static void connect_clients(Server *server) {
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", server->port);
    for (int i = 0; i < CLIENTS; i++)
        server->clients[i] = spry_client_new(address, NULL, NULL);
}

static int dial(const Server *server) {
    struct sockaddr_in address = { AF_INET, htons(server->port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return fd;
}

/* A framed call that echoes `len` bytes. */
static GByteArray *echo_request(uint32_t len) {
    const char *method = "echo";
    uint32_t name_len = (uint32_t)strlen(method);
    const uint32_t start[] = { htonl(20 + name_len + len), htonl(0x80010001), htonl(name_len) };
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const uint8_t *)start, sizeof start);
    g_byte_array_append(bytes, (const uint8_t *)method, name_len);
    g_byte_array_append(bytes, (const uint8_t *)"\0\0\0\1\x0b\0\1", 7);
    g_byte_array_append(bytes, (const uint8_t *)&(uint32_t){ htonl(len) }, 4);
    g_byte_array_set_size(bytes, bytes->len + len + 1);
    memset(bytes->data + bytes->len - len - 1, 0, len + 1);
    return bytes;
}

static double resident_mib(const Server *server) {
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", server->pid), *pages = NULL;
    require(g_file_get_contents(path, &pages, NULL, NULL), path);
    return g_ascii_strtod(strchr(pages, ' '), NULL) * getpagesize() / (1 << 20);
}

typedef struct {
    SpryClient *client;
    gint64 until;
    double calls;
} Caller;

static void *call_until(void *data) {
    Caller *caller = data;
    while (g_get_monotonic_time() < caller->until)
        caller->calls += probe_ping(caller->client, NULL, NULL);
    return NULL;
}

/* Calls a second, with one in flight on each client. `disturb`, if not NULL, runs every millisecond meanwhile. */
static double rate(const Server *server, void (*disturb)(const Server *server)) {
    Caller callers[CLIENTS];
    GThread *threads[CLIENTS];
    gint64 start = g_get_monotonic_time(), until = start + SECOND / 2;
    for (int i = 0; i < CLIENTS; i++) {
        callers[i] = (Caller){ server->clients[i], until, 0 };
        threads[i] = g_thread_new(NULL, call_until, &callers[i]);
    }
    for (; g_get_monotonic_time() < until; g_usleep(1000))
        if (disturb)
            disturb(server);
    double calls = 0;
    for (int i = 0; i < CLIENTS; i++) {
        g_thread_join(threads[i]);
        calls += callers[i].calls;
    }
    return calls * SECOND / (double)(g_get_monotonic_time() - start);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median, over rounds that alternate between the two servers. */
static double percent_of_calm(const Server *calm, const Server *disturbed, void (*disturb)(const Server *server)) {
    double ratios[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        double normal = rate(calm, NULL);
        ratios[i] = rate(disturbed, disturb) / normal;
    }
    qsort(ratios, ROUNDS, sizeof *ratios, compare);
    return 100 * ratios[ROUNDS / 2];
}

static void crowd(const Server *server) {
    enum {
        CONNECTIONS = 10000,
        SIZE = 20000,
    };
    g_autoptr(GByteArray) call = echo_request(SIZE);
    g_autofree uint8_t *reply = g_malloc(call->len);
    rate(server, NULL); /* Starts the workers. */
    double before = resident_mib(server);
    for (int i = 0; i < CONNECTIONS; i++) {
        int fd = dial(server);
        require(send(fd, call->data, call->len, 0) > 0 && recv(fd, reply, call->len, MSG_WAITALL) > SIZE, "echo");
    }
    printf("%d connections, idle after a call of %d bytes: %.0f bytes each\n", CONNECTIONS, SIZE,
           (resident_mib(server) - before) * (1 << 20) / CONNECTIONS);
}

/* In turn: one of 100 clients that never read sends more, one of 100 adds a byte to its frame, or one resets. */
static void be_rude(const Server *server) {
    static int fds[200];
    static size_t sent[200];
    static unsigned turn;
    static GByteArray *call;
    if (!call)
        call = echo_request(1 << 20);

    unsigned who = turn / 3 % 100 + (turn % 3 == 1 ? 100 : 0);
    if (turn++ % 3 == 2) {
        int fd = dial(server);
        send(fd, call->data, 1000, 0);
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
        close(fd);
        return;
    }
    fds[who] = fds[who] ? fds[who] : dial(server);
    size_t at = sent[who] % call->len;
    ssize_t taken = send(fds[who], call->data + at, who < 100 ? call->len - at : 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    sent[who] += (size_t)MAX(taken, 0);
}

static void rude_clients(const Server *calm, const Server *server, int budget_mib) {
    rate(server, NULL);
    double before = resident_mib(server), most = 0;
    for (int i = 0; i < 10000; i++) {
        be_rude(server);
        most = MAX(most, resident_mib(server));
    }
    double percent = percent_of_calm(calm, server, be_rude);
    printf(
        "Clients that never read, trickle or reset: memory grows by %.0f MiB with a budget of %d, and a bystander runs"
        " at %.0f%%\n",
        MAX(most, resident_mib(server)) - before, budget_mib, percent);
}

int main(void) {
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 12000, 12000 }) == 0, "raising the descriptor limit to 12,000");
    Server servers[] = {
        fork_server(SPRY_SERVER_OPTIONS()),
        fork_server(SPRY_SERVER_OPTIONS(.max_buffered = 64 << 20)),
        fork_server(SPRY_SERVER_OPTIONS()),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++)
        connect_clients(&servers[i]);
    rude_clients(&servers[0], &servers[1], 64);
    crowd(&servers[2]);
    return EXIT_SUCCESS;
}
