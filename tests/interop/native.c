/* The peer with native stubs. It reads the sample with spry's own codec, which tests/wire holds to literal values. */
#include "matrix.h"
#include "tests/interop/peer.h"
#include "tests/support/latch.h"

#include <inttypes.h>
#include <stdio.h>

static SpryArena *sample_arena;
static Everything sample;
static _Atomic Amount last_noted;

static void ping(SpryCall *call) {
    basics_ping_reply(call);
}

static void subtract(SpryCall *call, Amount a, Amount b) {
    basics_subtract_reply(call, a - b);
}

static void note(SpryCall *call G_GNUC_UNUSED, Amount amount) {
    last_noted = amount;
}

static void noted(SpryCall *call) {
    basics_noted_reply(call, last_noted);
}

static void stated(SpryCall *call) {
    matrix_stated_reply(call, &sample);
}

static void mirror(SpryCall *call, const Everything *value) {
    matrix_mirror_reply(call, value);
}

static void refuse(SpryCall *call, int32_t code) {
    if (code)
        matrix_refuse_throw_refused(call, &(Refused){ .code = code, .why = SPRY_STR("refusé") });
    else
        matrix_refuse_throw_missing(call, &(Missing){ .wanted = { .which = CHOICE_NUMBER, .number = -1 } });
}

static void fail(SpryCall *call) {
    spry_call_fail(call, "as asked");
}

typedef struct {
    Latch done;
    Amount value;
} Difference;

static void keep_difference(const GError *error, Amount value, void *data) {
    if (error)
        fprintf(stderr, "%s\n", error->message);
    Difference *difference = data;
    difference->value = value;
    latch_open(&difference->done);
}

/* All are in flight at once, so the server's replies must find their calls. */
static void call_subtract(SpryClient *client) {
    static Difference differences[63];
    for (size_t bits = 0; bits < G_N_ELEMENTS(differences); bits++) {
        differences[bits].done = (Latch)LATCH;
        must(basics_subtract_async(client, NULL, INT64_C(1) << bits, 1, keep_difference, &differences[bits],
                                   &peer_error));
    }
    printf("subtract");
    for (size_t bits = 0; bits < G_N_ELEMENTS(differences); bits++) {
        latch_wait(&differences[bits].done);
        printf(" %" PRId64, differences[bits].value);
    }
    printf("\n");
}

static Amount call_note(SpryClient *client, Amount amount) {
    Amount result = 0;
    must(basics_note(client, NULL, amount, &peer_error) && basics_noted(client, NULL, &result, &peer_error));
    return result;
}

static void call_refuse(SpryClient *client, int32_t code) {
    g_autoptr(GError) error = NULL;
    matrix_refuse(client, NULL, code, &error);
    const Refused *refused = matrix_refuse_catch_refused(error);
    const Missing *missing = matrix_refuse_catch_missing(error);
    if (refused)
        printf("refused %d %s\n", refused->code, refused->why.data);
    if (missing)
        printf("missing %" PRId64 "\n", missing->wanted.number);
}

static void save(const char *path, const Everything *value) {
    g_autoptr(GBytes) bytes = spry_encode(&everything_type, value, SPRY_PROTOCOL_BINARY, &peer_error);
    must(bytes
         && g_file_set_contents(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes), &peer_error));
}

static void converse(const Job *job) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(SpryClient) client = peer_client_new(job);
    call_subtract(client);
    printf("noted %" PRId64, call_note(client, INT64_MIN));
    printf(" %" PRId64 "\n", call_note(client, INT64_MAX));

    Everything result;
    must(matrix_stated(client, NULL, arena, &result, &peer_error));
    save("stated", &result);
    must(matrix_mirror(client, NULL, &sample, arena, &result, &peer_error));
    save("mirror", &result);

    call_refuse(client, INT32_MIN);
    call_refuse(client, 0);
    g_autoptr(GError) failure = NULL;
    if (!matrix_fail(client, NULL, &failure))
        printf("fail %d %s\n", spry_error_exception_type(failure), failure->message);
    SpryCallOptions options = peer_ping_options(job);
    must(basics_ping(client, &options, &peer_error));
    peer_print_ping();
}

void peer_begin(SpryBytes bytes) {
    sample_arena = spry_arena_new();
    must(spry_decode(&everything_type, bytes, SPRY_PROTOCOL_BINARY, sample_arena, &sample, NULL, &peer_error));
}

void peer_work(const char *role, const Job *job) {
    static const MatrixHandlers handlers = { ping, subtract, note, noted, stated, mirror, refuse, fail };
    if (CHOOSE(role, "server", "client") == 0)
        peer_serve(job, matrix_service_new(&handlers, NULL));
    else
        converse(job);
}

void peer_end(void) {
    spry_arena_free(sample_arena);
}
