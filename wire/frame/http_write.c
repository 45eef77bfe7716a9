#include "wire/frame/http_write.h"

/* A head ends with one of these. */
#define KEEP_ALIVE "Connection: keep-alive\r\n\r\n"
#define CLOSE "Connection: close\r\n\r\n"

static bool end_head(GString *head, const SpryEnvelope *envelope, const char *content_type, size_t len,
                     SpryBuffer *body) {
    g_string_append_printf(head, "%sContent-Type: %s\r\nContent-Length: %zu\r\n%s",
                           envelope->http_lines ? envelope->http_lines : "", content_type, len,
                           envelope->is_last ? CLOSE : KEEP_ALIVE);
    return spry_buffer_prepend(body, head->str, head->len);
}

bool spry_seal_http(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers) {
    g_autoptr(GString) head = g_string_sized_new(256);
    g_string_append(head, envelope->http_start ? envelope->http_start : "HTTP/1.1 200 OK\r\n");
    for (size_t i = 0; i < headers.len; i++)
        g_string_append_printf(head, "%s: %s\r\n", headers.items[i].name.data, headers.items[i].value.data);
    return end_head(head, envelope, "application/x-thrift", buffer->len + more, buffer);
}

bool spry_http_request(SpryBuffer *buffer, const char *start, const char *content_type) {
    g_autoptr(GString) head = g_string_new(start);
    return end_head(head, &(SpryEnvelope){ 0 }, content_type, buffer->len, buffer);
}

void spry_http_respond(SpryBuffer *buffer, unsigned status, const SpryEnvelope *envelope, const char *content_type,
                       size_t len) {
    g_autoptr(GString) head = g_string_new(NULL);
    g_string_printf(head, "HTTP/1.1 %u %s\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n", status,
                    http_status_str(status));
    if (!end_head(head, envelope, content_type, len, buffer))
        buffer->len = 0;
}

void spry_http_say(SpryBuffer *buffer, unsigned status, const SpryEnvelope *envelope, const char *line) {
    buffer->len = 0;
    if (spry_buffer_append(buffer, line, strlen(line)) && spry_buffer_append(buffer, "\n", 1))
        spry_http_respond(buffer, status, envelope, SPRY_PLAIN_TEXT, buffer->len);
    else
        buffer->len = 0;
}

void spry_http_mark_last(SpryBuffer *response) {
    uint8_t *blank = response->len ? memmem(response->data, response->len, "\r\n\r\n", 4) : NULL;
    size_t head_len = blank ? (size_t)(blank + 4 - response->data) : 0, old = strlen(KEEP_ALIVE);
    if (head_len < old || memcmp(response->data + head_len - old, KEEP_ALIVE, old) != 0)
        return;
    uint8_t *body = spry_put_raw(response->data + head_len - old, CLOSE, strlen(CLOSE));
    memmove(body, response->data + head_len, response->len - head_len);
    response->len -= old - strlen(CLOSE);
}
