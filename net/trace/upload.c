#include "net/trace/upload.h"

#include "net/layer/tls.h"
#include "net/socket/socket.h"
#include "net/trace/otlp.h"
#include "wire/frame/http_write.h"

#include <errno.h>
#include <poll.h>

enum {
    LARGEST_RESPONSE = 1 << 20,
};

static void fail(SpryUpload *upload, const char *why) {
    if (upload->is_busy && !upload->result.why)
        upload->result.why = g_strdup(why);
    spry_loop_defer(upload->loop, &upload->update);
}

static unsigned status_of(const SpryUpload *upload) {
    return spry_scanner_response_head(spry_channel_scanner(upload->channel)).status;
}

static void take_response(SpryUpload *upload, SpryHeaders headers, SpryBytes body) {
    if (!upload->is_busy || upload->result.why)
        return;
    unsigned status = status_of(upload);
    SpryStr pause = spry_headers_get(headers, "Retry-After");
    g_autofree char *text = g_strndup(pause.data, pause.len);
    guint64 seconds = 0;
    if (text)
        g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &seconds, NULL);
    upload->result = (SpryUploadResult){
        .status = status,
        .retry_after = (SpryTime)seconds * SPRY_SECOND,
        .rejected = spry_otlp_count_rejected(body),
        .why = g_strdup_printf("it answered HTTP %u %s", status, http_status_str(status)),
    };
}

static void on_message(void *data, const SpryFrame *frame) {
    SpryUpload *upload = data;
    if (status_of(upload) < HTTP_STATUS_OK)
        return;
    take_response(upload, frame->headers, frame->message);
    if (frame->envelope.is_last)
        spry_channel_stop_input(upload->channel);
}

static void on_garbled(void *data, const char *why) {
    SpryUpload *upload = data;
    if (status_of(upload) >= HTTP_STATUS_OK)
        take_response(upload, spry_scanner_response_headers(spry_channel_scanner(upload->channel)), (SpryBytes){ 0 });
    else
        fail(upload, why);
}

static void on_timeout(SpryTimer *timer) {
    fail(SPRY_CONTAINER_OF(timer, SpryUpload, timer), "it did not answer in time");
}

static void hang_up(SpryUpload *upload) {
    g_clear_pointer(&upload->channel, spry_channel_free);
}

/* Returns the result. */
static SpryUploadResult become_idle(SpryUpload *upload) {
    SpryUploadResult result = upload->result;
    upload->result = (SpryUploadResult){ 0 };
    upload->is_busy = false;
    spry_buffer_clear(&upload->request);
    spry_timer_set(&upload->timer, SPRY_NEVER);
    return result;
}

static void drive_channel(SpryUpload *upload) {
    const SpryChannelStatus *status = spry_channel_status(upload->channel);
    if (status->state == SPRY_CHANNEL_OPEN && upload->request.len)
        spry_channel_write(upload->channel, &upload->request);
    spry_channel_flush(upload->channel);
    bool is_lost = !spry_channel_can_deliver(upload->channel);
    if (is_lost && upload->is_busy && !upload->result.why)
        upload->result.why = g_strdup(status->error ? g_strerror(status->error) : "it closed the connection");
    if (is_lost || (upload->result.why && (!upload->result.status || status->unsent)))
        hang_up(upload);
}

static void update(SpryJob *job) {
    SpryUpload *upload = SPRY_CONTAINER_OF(job, SpryUpload, update);
    if (upload->channel)
        drive_channel(upload);
    if (!upload->result.why)
        return;
    SpryUploadResult result = become_idle(upload);
    upload->done(&result);
    g_free(result.why);
}

/* Returns -1 with errno set. */
static int connect_by(const SpryAddress *address, SpryTime deadline) {
    struct pollfd ready = { .fd = spry_connect(address), .events = POLLOUT };
    if (ready.fd < 0)
        return -1;
    uint32_t ms = spry_ms_until(deadline);
    errno = poll(&ready, 1, (int)MIN(ms, INT32_MAX)) == 1 ? spry_socket_error(ready.fd) : ETIMEDOUT;
    return errno ? spry_socket_discard(ready.fd) : ready.fd;
}

static SpryLayer *make_tls(void *data) {
    SpryUpload *upload = data;
    const SpryOtlpEndpoint *endpoint = upload->endpoint;
    g_autoptr(SSL_CTX) context = spry_certificates_context(endpoint->tls);
    return spry_tls_client_layer_new(spry_tls_client_session(context, endpoint->host, &upload->tls_ticket));
}

/* Each address gets an equal share of the time that is left. */
static void dial(SpryUpload *upload, SpryTime deadline) {
    static const SpryChannelHandlers handlers = { .message = on_message, .garbled = on_garbled };
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) addresses = spry_resolve(upload->endpoint->host, upload->endpoint->port, &error);
    int fd = -1;
    for (guint i = 0; addresses && i < addresses->len && fd < 0; i++) {
        SpryTime now = spry_now();
        fd = connect_by(&g_array_index(addresses, SpryAddress, i), now + (deadline - now) / (addresses->len - i));
    }
    if (fd < 0) {
        fail(upload, error ? error->message : g_strerror(errno));
        return;
    }
    SpryScanner scanner = {
        .max_message = LARGEST_RESPONSE,
        .reads_replies = true,
        .reads_web_requests = true,
        .transport = SPRY_TRANSPORT_HTTP,
    };
    upload->channel = spry_channel_new(upload->loop, fd, scanner, &handlers, upload, &upload->update);
    if (upload->endpoint->tls)
        spry_channel_add_layers(upload->channel, &(SpryLayerMaker){ make_tls, upload }, 1);
}

void spry_upload_init(SpryUpload *upload, SpryLoop *loop, const SpryOtlpEndpoint *endpoint, SpryUploadDone done) {
    *upload = (SpryUpload){ .loop = loop, .endpoint = endpoint, .done = done, .update.run = update };
    spry_timer_init(&upload->timer, loop, on_timeout);
}

void spry_upload_start(SpryUpload *upload, const GString *body, SpryTime deadline) {
    upload->is_busy = true;
    if (!spry_buffer_append(&upload->request, body->str, body->len)
        || !spry_http_request(&upload->request, upload->endpoint->http_start, SPRY_OTLP_CONTENT_TYPE))
        fail(upload, "memory has run out");
    else if (!upload->channel)
        dial(upload, deadline);
    spry_timer_set(&upload->timer, deadline);
    spry_loop_defer(upload->loop, &upload->update);
}

void spry_upload_stop(SpryUpload *upload) {
    hang_up(upload);
    g_free(become_idle(upload).why);
}
