/* bench-client: echoes on one connection, with one blocking call at a time or with callbacks, and checks each reply. */
#include "measure.h"
#include "probe.h"

#include <semaphore.h>
#include <spry/spry.h>
#include <stdatomic.h>

enum {
    IN_FLIGHT = 128
};

static const SpryBytes text = { (const uint8_t *)ECHO_TEXT, sizeof ECHO_TEXT - 1 };
static SpryClient *client;
static atomic_long completed;
static atomic_bool stopping;
static sem_t stopped;

static void check(const GError *error, SpryBytes reply) {
    require(!error, error ? error->message : "");
    require(reply.len == text.len && memcmp(reply.data, text.data, text.len) == 0, "wrong reply");
}

static void call_and_wait(void *arena) {
    GError *error = NULL;
    SpryBytes reply = { 0 };
    probe_echo(client, NULL, text, arena, &reply, &error);
    check(error, reply);
    spry_arena_clear(arena);
}

static void call_again(const GError *error, SpryBytes reply, void *data G_GNUC_UNUSED) {
    check(error, reply);
    completed++;
    if (stopping)
        sem_post(&stopped);
    else
        require(probe_echo_async(client, NULL, text, call_again, NULL, NULL), "a call was refused");
}

static void call_with_callbacks(double seconds) {
    sem_init(&stopped, 0, 0);
    double start = now();
    for (int i = 0; i < IN_FLIGHT; i++)
        require(probe_echo_async(client, NULL, text, call_again, NULL, NULL), "a call was refused");
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
    stopping = true;
    for (int i = 0; i < IN_FLIGHT; i++)
        sem_wait(&stopped);
    printf("rate=%f\n", (double)completed / (now() - start));
}

int main(int argc, char **argv) {
    require(argc == 4, "usage: blocking|callbacks PORT SECONDS");
    g_autofree char *address = g_strconcat("127.0.0.1:", argv[2], NULL);
    client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    require(client, "that is no port");

    g_autoptr(SpryArena) arena = spry_arena_new();
    double seconds = g_ascii_strtod(argv[3], NULL);
    if (g_str_equal(argv[1], "blocking"))
        print_rate(call_and_wait, arena, seconds);
    else
        call_with_callbacks(seconds);
    spry_client_free(client);
    return EXIT_SUCCESS;
}
