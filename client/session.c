#include "client/session.h"

static void destroy(SprySession *session) {
    SprySessionClient *held = SPRY_CONTAINER_OF(session, SprySessionClient, session);
    spry_client_clear(&held->client);
    spry_client_unref(&spry_client_root(&held->client)->client);
    g_free(held);
}

void spry_session_client_stop(void *held) {
    spry_session_stop(&((SprySessionClient *)held)->session, destroy);
}

void spry_session_client_init(SprySessionClient *held, SpryClient *parent, void (*end)(SpryClient *client)) {
    SpryRootClient *root = spry_client_root(parent);
    spry_session_init(&held->session, &root->dispatcher.fleet);
    spry_client_init(&held->client, root, &held->session.calls, end);
    spry_request_factory_inherit(&held->client.requests, &parent->requests);
}

static void end_session(SpryClient *client) {
    spry_loop_call(spry_client_dispatcher_loop(client->dispatcher), spry_session_client_stop,
                   SPRY_CONTAINER_OF(client, SprySessionClient, client));
}

SpryClient *spry_session_new(SpryClient *client) {
    g_return_val_if_fail(client, NULL);
    SprySessionClient *held = g_new(SprySessionClient, 1);
    spry_client_ref(&spry_client_root(client)->client);
    spry_session_client_init(held, client, end_session);
    return &held->client;
}

bool spry_session_is_lost(const SpryClient *session) {
    g_return_val_if_fail(session, false);
    return !spry_client_is_root(session) && SPRY_CONTAINER_OF(session->calls, SprySession, calls)->loss;
}
