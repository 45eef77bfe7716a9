/* A small HTTP server on a thread of its own, whose clients can take only so much time, memory and descriptors. */
#ifndef SPRY_SERVER_ADMIN_WEB_H
#define SPRY_SERVER_ADMIN_WEB_H

#include "wire/frame/http_write.h"

#include <spry/error.h>

typedef struct SpryWeb SpryWeb;

typedef struct {
    const char *method, *path, *query, *body; /* The last three may be empty. */
    SpryHeaders headers;
    bool is_loopback;      /* Of the listener. */
    SpryEnvelope envelope; /* The handler may set `http_lines` before it replies. */
    SpryBuffer response;
    const char *scrape_type; /* Set by spry_web_reply_with_scrape. */
} SpryWebRequest;

/* Runs on the server's thread, and replies before it returns. */
typedef void (*SpryWebHandler)(SpryWebRequest *request, void *data);

/* Takes the listening sockets out of `fds`, and answers once it is opened. `scrape` builds its one large page, on a
 * further thread. NULL with `error` set. */
SpryWeb *spry_web_new(const char *thread_name, GArray *fds, char *(*scrape)(void), GError **error);
void spry_web_open(SpryWeb *web, SpryWebHandler handler, void *data);
/* Any other thread. Accepts NULL. */
void spry_web_free(SpryWeb *web);

void spry_web_reply(SpryWebRequest *request, unsigned status, const char *type, const char *body);
/* Replies with the large page, once that is built. `type` is a constant. */
void spry_web_reply_with_scrape(SpryWebRequest *request, const char *type);
/* Replies with a line of plain text. */
void spry_web_say(SpryWebRequest *request, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
