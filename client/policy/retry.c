#include "client/policy/retry.h"

#include "client/policy/balancer.h"

enum {
    MOST_DRAINING_LINKS = 64, /* `connections` may be unlimited, and each refusal costs a new one. */
};

static bool spend(SpryClient *client) {
    if (client->retry_credit < SPRY_RETRY_COST)
        return false;
    client->retry_credit -= SPRY_RETRY_COST;
    return true;
}

/* The budget is there so that retries cannot multiply the load on servers in trouble. A call that never left, or that a
 * draining server turned away, adds none, and all of a connection's calls may meet that at once. Behind a balancer,
 * each of the connections may lead to the draining server. */
static bool may_retry(const SpryRequest *request, const GError *error) {
    SpryClient *client = request->client;
    const SpryClientOptions *options = &client->settings.options;
    if (client->cancelled || !options->max_retries)
        return false;
    if (error->code == SPRY_ERROR_SHUTTING_DOWN)
        return request->attempts <= (uint64_t)options->max_retries + MIN(options->connections, MOST_DRAINING_LINKS);
    if (request->attempts > (uint64_t)options->max_retries + request->was_cut_off)
        return false;
    if (error->code == SPRY_ERROR_OVERLOADED)
        return spry_has_untried_backend(request) && spend(client);
    if (request->reply_type)
        return false;
    return spry_error_not_run(error) || (request->idempotent && error->code == SPRY_ERROR_TRANSPORT && spend(client));
}

void spry_retry_or_fail(SpryRequest *request, GError *error) {
    if (!may_retry(request, error)) {
        spry_request_complete(request, error);
        return;
    }
    request->may_have_run |= !spry_error_not_run(error);
    request->reply_type = 0;
    request->reply_headers = (SpryHeaders){ 0 };
    g_clear_error(&request->error);
    request->error = error;
    spry_client_enqueue(request);
}
