/* Gives stock stubs a peer's bytes, through a real server and client on loopback: as the arguments of a call to a stock
 * processor, or as the reply to a stock client. Input: the flags, the method, then a message without its header. */
#include "server/call/call.h"
#include "tests/cglib/shop_handler.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PROTOCOLS = 3,
    IS_REPLY = 128,
};

/* Not those whose argument says how long to wait or how much to make. The first four return what they are given. */
static const char *const methods[] = { "mirror", "sameSize", "sameSizes", "sameWeight", "version", "act" };
enum {
    MIRRORS = 4,
};

static struct {
    Fixture fixture;
    int peer;
    ShopIf *shops[PROTOCOLS];
    _Atomic(const SpryBytes *) reply;
} scene;

static void answer_with_input(SpryCall *call) {
    spry_call_answer_encoded(call, 0, *scene.reply);
}

static SpryService *parrot_new(void) {
    SpryService *service = spry_service_new(&shop_spry_table.service, answer_with_input, NULL);
    for (uint32_t i = 0; i < service->count; i++)
        service->routes[i].handler = (SpryFunction)answer_with_input;
    spry_service_set_name(service, "Parrot");
    return service;
}

static void set_scene(void) {
    shop_must_stay_open = true;
    g_autoptr(GObject) processor = G_OBJECT(shop_processor_new(&scene.fixture));
    SpryService *shop = spry_cglib_service_new(&shop_spry_table, THRIFT_PROCESSOR(processor),
                                               &SPRY_CGLIB_OPTIONS(.max_entries = 20, .concurrent = TRUE), NULL);
    SpryServer *server = scene.fixture.server =
        spry_server_new(&SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .io_threads = 1, .run_inline = true), NULL);
    g_assert_true(spry_server_add(server, shop, NULL) && spry_server_add(server, parrot_new(), NULL));
    g_assert_true(spry_server_start(server, NULL));

    struct sockaddr_in address = { AF_INET, htons(spry_server_port(server)), { htonl(INADDR_LOOPBACK) }, { 0 } };
    scene.peer = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_no_errno(scene.peer);
    g_assert_no_errno(connect(scene.peer, (const struct sockaddr *)&address, sizeof address));
    for (int i = 0; i < PROTOCOLS; i++) {
        g_autoptr(SpryClient) client = spry_client_new(
            spry_server_address(server), &SPRY_CLIENT_OPTIONS(.protocol = (SpryProtocol)i, .service = "Parrot"), NULL);
        ThriftProtocol *protocol = spry_cglib_protocol_new(&shop_spry_table, client, NULL, NULL);
        scene.shops[i] = g_object_new(TYPE_SHOP_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    }
}

/* libFuzzer keeps time with a signal. */
static void receive(void *into, size_t len) {
    for (ssize_t got = 0; len; into = (uint8_t *)into + got, len -= (size_t)got) {
        got = TEMP_FAILURE_RETRY(recv(scene.peer, into, len, 0));
        g_assert_cmpint(got, >, 0);
    }
}

/* What stubs are given they can write again, so a method that returns its argument never fails. */
static bool call_processor(SpryProtocol protocol, size_t method, SpryBytes args) {
    SpryMessageHeader header = { spry_str(methods[method]), SPRY_MESSAGE_CALL, 1 };
    SpryBuffer buffer = { 0 };
    g_assert_true(
        spry_frame_write(&buffer, &(SpryEnvelope){ .protocol = protocol }, &header, NULL, &args, &(SpryFault){ 0 }));
    g_assert_cmpint(send(scene.peer, buffer.data, buffer.len, 0), ==, (ssize_t)buffer.len);
    spry_buffer_clear(&buffer);

    uint32_t len;
    receive(&len, sizeof len);
    len = ntohl(len);
    g_autofree uint8_t *reply = g_malloc(len);
    receive(reply, len);

    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryReader in = spry_reader((SpryBytes){ reply, len }, arena, 0);
    SpryException exception; /* Reading a result as one skips it, which checks its form. */
    g_assert_true(spry_codec(protocol)->read_header(&in, &header));
    g_assert_true(spry_codec(protocol)->read(&in, &spry_exception_type, &exception));
    g_assert_cmpuint(spry_reader_left(&in), ==, protocol == SPRY_PROTOCOL_JSON); /* Its closing bracket. */
    if (header.type == SPRY_MESSAGE_EXCEPTION && exception.type != SPRY_EXCEPTION_PROTOCOL_ERROR && method < MIRRORS)
        g_error("%s failed: %s", methods[method], exception.message.data);
    return header.type == SPRY_MESSAGE_REPLY;
}

static bool answer_client(ShopIf *shop, size_t method, SpryBytes reply) {
    scene.reply = &reply;
    g_autoptr(GError) error = NULL;
    g_autoptr(GObject) order = g_object_new(TYPE_ORDER, NULL);
    Order *result = g_object_new(TYPE_ORDER, NULL);
    Gone *gone = NULL;
    g_autofree char *text = NULL;
    bool succeeded =
        method ? shop_if_act(shop, &text, 0, &gone, &error) : shop_if_mirror(shop, &result, (Order *)order, &error);
    scene.reply = NULL;
    g_assert_true(succeeded || gone || error);
    g_clear_object(&result);
    g_clear_object(&gone);
    return succeeded;
}

bool fuzz(SpryBytes input) {
    if (!scene.fixture.server)
        set_scene();
    uint8_t flags = take_byte(&input);
    SpryProtocol protocol = (SpryProtocol)(flags % IS_REPLY % PROTOCOLS);
    size_t method = take_byte(&input) % G_N_ELEMENTS(methods);
    return flags & IS_REPLY ? answer_client(scene.shops[protocol], method, input)
                            : call_processor(protocol, method, input);
}
