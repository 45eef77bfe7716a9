/* A small HTTP server on evhttp and a thread of its own, whose clients can take only so much time, memory and
 * descriptors. */
#ifndef SPRY_SERVER_WEB_H
#define SPRY_SERVER_WEB_H

#include <event2/http.h>
#include <spry/error.h>

enum {
    SPRY_WEB_MAX_BODY = 1 << 10,
};

typedef struct SpryWeb SpryWeb;
typedef struct evhttp_request SpryWebRequest;

/* Runs on the server's thread, and replies before it returns. */
typedef void (*SpryWebHandler)(SpryWebRequest *request, void *data);

/* Listens, but answers only once it is opened. A `*port` of 0 is replaced by a free one. NULL with `error` set. */
SpryWeb *spry_web_new(const char *thread_name, const char *host, uint16_t *port, GError **error);
void spry_web_open(SpryWeb *web, SpryWebHandler handler, void *data);
/* Any other thread. Accepts NULL. */
void spry_web_free(SpryWeb *web);

void spry_web_add_header(SpryWebRequest *request, const char *name, const char *value);
void spry_web_reply(SpryWebRequest *request, int status, const char *type, const char *body);
/* Replies with a line of plain text. */
void spry_web_say(SpryWebRequest *request, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
