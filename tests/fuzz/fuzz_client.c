/* Plays the server of a real client, on a Unix socket: takes its calls, sends the input, and closes. Each call must
 * complete once, without waiting for its deadline. Input: the flags, the length of the first piece, then the stream. */
#include "probe.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/latch.h"
#include "wire/frame/framing.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sched.h>
#include <spry/spry.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    TRANSPORT = 3,
    SMALL_LIMITS = 4,
    FIRST_METHOD = 8, /* The bits from here on. HTTP carries one call at a time, and so gets only that one. */
    METHODS = 5,
};

typedef struct {
    Latch done;
    atomic_uint failures;
} Calls;

static void on_void(const GError *error, void *data) {
    Calls *calls = data;
    const Refused *refused = probe_refuse_catch_refused(error);
    if (refused) {
        g_free(refused_to_string(refused));
    } else if (error) {
        g_assert_cmpint(error->code, !=, SPRY_ERROR_TIMEOUT);
        g_assert_true(*error->message && g_utf8_validate(error->message, -1, NULL));
        calls->failures++;
    }
    latch_open(&calls->done);
}

static void on_batch(const GError *error, const Batch *batch, void *data) {
    g_assert_true(!error == !!batch);
    g_free(batch_to_string(batch));
    on_void(error, data);
}

static void on_bytes(const GError *error, SpryBytes bytes, void *data) {
    g_free(g_memdup2(bytes.data, bytes.len));
    on_void(error, data);
}

static void on_headers(SpryHeaders headers, void *data G_GNUC_UNUSED) {
    for (size_t i = 0; i < headers.len; i++) {
        g_assert_cmpint(headers.items[i].name.data[headers.items[i].name.len], ==, '\0');
        g_assert_cmpint(headers.items[i].value.data[headers.items[i].value.len], ==, '\0');
    }
}

static bool start_call(SpryClient *client, unsigned method, Calls *calls) {
    const SpryCallOptions *options = &SPRY_CALL_OPTIONS(.on_headers = on_headers);
    switch (method % METHODS) {
    case 0:
        return probe_mirror_async(client, options, &(Batch){ 0 }, on_batch, calls, NULL);
    case 1:
        return probe_refuse_async(client, options, 1, on_void, calls, NULL);
    case 2:
        return probe_echo_async(client, options, (SpryBytes){ 0 }, on_bytes, calls, NULL);
    case 3:
        return probe_ping_async(client, options, on_void, calls, NULL);
    default:
        return probe_note_async(client, options, 1, on_void, calls, NULL);
    }
}

static void receive_calls(int peer, unsigned count) {
    uint8_t bytes[4096];
    SpryScanner scanner = { .max_message = sizeof bytes };
    for (size_t start = 0, end = 0; count;) {
        SpryFrame frame;
        if (spry_frame_scan(&scanner, (SpryBytes){ bytes + start, end - start }, &frame) == SPRY_SCAN_COMPLETE) {
            spry_scanner_next(&scanner);
            start += frame.size;
            count--;
        } else {
            ssize_t got = TEMP_FAILURE_RETRY(recv(peer, bytes + end, sizeof bytes - end, 0));
            g_assert_cmpint(got, >, 0);
            end += (size_t)got;
        }
    }
}

/* The client may close at any point, so a send may fail. */
static void send_stream(int peer, SpryBytes stream, size_t first) {
    send(peer, stream.data, first, MSG_NOSIGNAL);
    for (int unread; first && ioctl(peer, SIOCOUTQ, &unread) == 0 && unread;)
        sched_yield();
    send(peer, stream.data + first, stream.len - first, MSG_NOSIGNAL);
    shutdown(peer, SHUT_WR);
}

/* Each input has a listener of its own, which an earlier client's attempt to reconnect cannot reach. */
static int listen_anew(struct sockaddr_un *address) {
    static unsigned serial;
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    g_snprintf(address->sun_path, sizeof address->sun_path, "%s/spry-fuzz-%d-%u", g_get_tmp_dir(), getpid(), serial++);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    g_assert_no_errno(listener);
    g_assert_no_errno(bind(listener, (const struct sockaddr *)address, sizeof *address));
    g_assert_no_errno(listen(listener, 1));
    return listener;
}

bool fuzz(SpryBytes input) {
    spry_set_callback_threads(1, NULL);
    uint8_t flags = take_byte(&input), first = take_byte(&input);
    struct sockaddr_un local;
    int listener = listen_anew(&local);
    g_autofree char *address = g_strconcat("unix:", local.sun_path, NULL);
    SpryClientOptions options =
        SPRY_CLIENT_OPTIONS(.transport = flags & TRANSPORT, .connections = 1, .max_retries = SPRY_NONE,
                            .max_message = flags & SMALL_LIMITS ? 200 : 0,
                            .max_decoded = flags & SMALL_LIMITS ? 150 : 0);
    g_autoptr(SpryClient) client = spry_client_new(address, &options, NULL);

    Calls calls = { .done = LATCH };
    unsigned count = options.transport == SPRY_TRANSPORT_HTTP ? 1 : METHODS;
    for (unsigned i = 0; i < count; i++)
        g_assert_true(start_call(client, flags / FIRST_METHOD + i, &calls));
    int peer = (int)TEMP_FAILURE_RETRY(accept(listener, NULL, NULL)); /* libFuzzer keeps time with a signal. */
    g_assert_no_errno(peer);
    unlink(local.sun_path);
    close(listener);

    receive_calls(peer, count);
    send_stream(peer, input, MIN(first, input.len));
    latch_wait_for(&calls.done, count);
    close(peer);
    g_assert_cmpuint(latch_count(&calls.done), ==, count);
    return !calls.failures;
}
