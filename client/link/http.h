/* What HTTP adds to a pipeline: cookies, a login, responses that carry a status and no message, and oneways that wait
 * for one.
 *
 * Over any other transport there is no response, and so these find nothing to do. */
#ifndef SPRY_CLIENT_LINK_HTTP_H
#define SPRY_CLIENT_LINK_HTTP_H

#include "client/link/http_login.h"
#include "client/link/pipeline.h"
#include "client/policy/cookies.h"
#include "client/policy/status.h"

/* What the links to one server share. */
typedef struct {
    GString *head;    /* The start of the last request. NULL over another transport. */
    size_t fixed_len; /* What all requests start with. */
    SpryCookieJar cookies;
    SpryHttpLogin *login; /* Or NULL. */
    SpryOnewayManner oneway_manner;
} SpryHttpOrigin;

/* `named` is the server as the program wrote it. */
void spry_http_origin_init(SpryHttpOrigin *origin, const SpryEndpoint *named, const SpryLinkContext *context);
void spry_http_origin_clear(SpryHttpOrigin *origin);

typedef struct {
    SpryPipeline *pipeline;
    SpryHttpOrigin *origin;
    bool was_probed;   /* An OPTIONS request follows its oneway. */
    bool is_personal;  /* Its request has credentials or cookies of its own, and so nothing to do with the client's. */
    bool logs_in;      /* It has the client's login, ... */
    SpryHttpPass pass; /* ... with this. */
} SpryHttpLink;

/* When the link closes. */
void spry_http_link_clear(SpryHttpLink *http);

static inline bool spry_http_link_has_login(const SpryHttpLink *http) {
    return http->origin->login != NULL;
}

/* If so, this comes before each request. As spry_http_login_admit. */
bool spry_http_link_admit(SpryHttpLink *http, SpryHeaders headers, SpryFollower *follower, GError **error);

/* For the request that is about to be sent with `headers`: its first lines, which last until the next call. */
const char *spry_http_link_start_request(SpryHttpLink *http, SpryHeaders headers);

/* For each whole response, and then for one with no message. The second is false if nothing explains that. */
void spry_http_link_note_response(SpryHttpLink *http, SpryHeaders headers);
bool spry_http_link_take_empty_response(SpryHttpLink *http);

/* If the response under way has a status that fails its exchange, ends that and returns true. `why` is the scanner's
 * refusal, or NULL if the input is gone. */
bool spry_http_link_take_bad_status(SpryHttpLink *http, const char *why);

/* Whether a oneway succeeds by a response, and not by being sent. */
static inline bool spry_http_link_expects_response(const SpryHttpLink *http) {
    return http->pipeline->is_http && (http->was_probed || http->origin->oneway_manner != SPRY_ONEWAYS_UNACKNOWLEDGED);
}

/* For such a oneway. Returns when to look again, or SPRY_NEVER. */
SpryTime spry_http_link_await_response(SpryHttpLink *http, SpryExchange *oneway, bool has_failed);
/* If it is a oneway whose response has begun well, lets it succeed without the rest and returns true. */
bool spry_http_link_settle_early(SpryHttpLink *http, SpryExchange *exchange);

#endif
