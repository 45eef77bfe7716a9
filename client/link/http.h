/* What HTTP adds to a pipeline: responses that carry a status and no message, and oneways that wait for one.
 *
 * Over any other transport there is no response, and so these find nothing to do. */
#ifndef SPRY_CLIENT_LINK_HTTP_H
#define SPRY_CLIENT_LINK_HTTP_H

#include "client/config/address.h"
#include "client/link/pipeline.h"
#include "client/policy/status.h"

/* What the links to one server share. */
typedef struct {
    char *request_start; /* The request line and the Host header. */
    SpryOnewayManner oneway_manner;
} SpryHttpOrigin;

/* `named` is the server as the program wrote it. */
void spry_http_origin_init(SpryHttpOrigin *origin, const SpryEndpoint *named, const char *path);
void spry_http_origin_clear(SpryHttpOrigin *origin);

typedef struct {
    SpryPipeline *pipeline;
    SpryHttpOrigin *origin;
    bool was_probed; /* An OPTIONS request follows its oneway. */
} SpryHttpLink;

/* For each successful response, and then for one with no message. The second is false if nothing explains that. */
void spry_http_link_note_response(SpryHttpLink *http, SpryHeaders headers);
bool spry_http_link_take_empty_response(SpryHttpLink *http);

/* If the response under way has a status that fails its exchange, ends that and returns true. `why` may be NULL. */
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
