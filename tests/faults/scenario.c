#include "tests/faults/scenario.h"

#include "base/thread.h"
#include "tests/support/usage.h"

#include <unistd.h>

#define TLS .tls = true, .tls_ca = CERTIFICATES "ca.pem"

static const struct {
    SpryClientOptions client;
    bool is_stock;
} ways[WAYS] = {
    { .client = { .transport = SPRY_TRANSPORT_FRAMED } },
    { .client = { .transport = SPRY_TRANSPORT_FRAMED, TLS } },
    { .client = { .transport = SPRY_TRANSPORT_HTTP } },
    { .client = { .transport = SPRY_TRANSPORT_UNFRAMED, .protocol = SPRY_PROTOCOL_COMPACT } },
    { .client = { .transport = SPRY_TRANSPORT_HEADER, .zlib = true } },
    { .client = { .transport = SPRY_TRANSPORT_FRAMED }, .is_stock = true },
};

void scenario_begin(Scenario *scenario, int way) {
    for (uint32_t i = 0; i < spry_core_count(); i++) /* The clients' loops stay until the process ends. */
        spry_client_free(spry_client_new("127.0.0.1:1", NULL, NULL));
    if (ways[way].client.tls) /* So does the one that follows their TLS files. */
        spry_client_free(spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(TLS), NULL));
    *scenario = (Scenario){ .threads = count_threads(""), .descriptors = open_descriptors() };
    scenario->scheduler = spry_scheduler_new(NULL, NULL);
    scenario->callbacks = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = 1), NULL);

    uint16_t port;
    scenario->placeholder = hold_port(&port);
    SpryServerOptions server = SPRY_SERVER_OPTIONS(.port = port, .io_threads = 1, .workers = 2);
    if (ways[way].client.tls) {
        server.tls_cert = CERTIFICATES "server.pem";
        server.tls_key = CERTIFICATES "server.key";
    }
    g_autoptr(GError) error = NULL;
    assert_ok(scenario->server = spry_server_new(&server, &error), error);
    SpryService *service =
        ways[way].is_stock ? accounts_stock_service_new() : accounts_service_new(scenario->scheduler);
    assert_ok(spry_server_add(scenario->server, service, &error), error);
    assert_ok(spry_server_start(scenario->server, &error), error);

    SpryClientOptions client = ways[way].client;
    client.size = sizeof client;
    client.callback_pool = scenario->callbacks;
    client.timeout_ms = 60000;
    assert_ok(scenario->client = spry_client_new(spry_server_address(scenario->server), &client, &error), error);
}

void scenario_call(const Scenario *scenario, size_t large) {
    for (Form form = 0; form < FORMS && !accounts_have_failed(); form++) {
        accounts_call(scenario->client, NULL, form, form == CALLBACK ? DEFER : ANSWER,
                      form == CALLBACK ? large : MIN(large, 2000));
        accounts_await();
    }
}

Totals scenario_end(Scenario *scenario) {
    spry_client_free(scenario->client);
    spry_server_free(scenario->server);
    spry_pool_free(scenario->callbacks);
    while (count_threads("thrift-wor")) /* Those of an abandoned server may yet use the scheduler. */
        g_usleep(200);
    spry_scheduler_free(scenario->scheduler);
    close(scenario->placeholder);
    await_usage(scenario->threads, scenario->descriptors);
    Totals totals = accounts_audit();
    ck_assert_msg(!totals.errors[SPRY_ERROR_TIMEOUT], "a call was left to time out");
    return totals;
}
