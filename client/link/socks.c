#include "client/link/socks.h"

#include <arpa/inet.h>
#include <errno.h>

enum {
    VERSION = 5,
    NO_LOGIN = 0,
    PASSWORD_LOGIN = 2,
    LOGIN_VERSION = 1,
    CONNECT = 1,
    IPV4 = 1,
    NAME = 3,
    IPV6 = 4,
};

enum {
    STARTING,
    GREETED,
    LOGGING_IN,
    CONNECTING,
};

static SprySocksState fail(SprySocks *socks, const char *why) {
    g_snprintf(socks->failure, sizeof socks->failure, "the SOCKS proxy %s", why);
    return SPRY_SOCKS_FAILED;
}

static void add(GByteArray *message, uint8_t byte) {
    g_byte_array_append(message, &byte, 1);
}

static void add_text(GByteArray *message, const char *text) {
    add(message, (uint8_t)strlen(text));
    g_byte_array_append(message, (const uint8_t *)text, (guint)strlen(text));
}

static void add_server(GByteArray *message, const SpryEndpoint *server) {
    uint8_t address[16];
    bool is_v4 = inet_pton(AF_INET, server->host, address) == 1;
    if (is_v4 || inet_pton(AF_INET6, server->host, address) == 1) {
        add(message, is_v4 ? IPV4 : IPV6);
        g_byte_array_append(message, address, is_v4 ? 4 : 16);
    } else {
        add(message, NAME);
        add_text(message, server->host);
    }
    g_byte_array_append(message, (const uint8_t *)&(uint16_t){ htons(server->port) }, 2);
}

/* A new socket has room for these few bytes. */
static SprySocksState enter(SprySocks *socks, int fd, unsigned stage) {
    g_autoptr(GByteArray) message = g_byte_array_new();
    if (stage == GREETED) {
        bool has_login = socks->proxy->user;
        g_byte_array_append(message, (const uint8_t[]){ VERSION, 1 + has_login, NO_LOGIN, PASSWORD_LOGIN },
                            3U + has_login);
    } else if (stage == LOGGING_IN) {
        add(message, LOGIN_VERSION);
        add_text(message, socks->proxy->user);
        add_text(message, socks->proxy->password);
    } else {
        g_byte_array_append(message, (const uint8_t[]){ VERSION, CONNECT, 0 }, 3);
        add_server(message, socks->server);
    }
    socks->stage = stage;
    socks->len = 0;
    return send(fd, message->data, message->len, MSG_NOSIGNAL) == (ssize_t)message->len
               ? SPRY_SOCKS_WAITING
               : fail(socks, "closed the connection");
}

/* As far as its start tells. A success ends with an address and a port. */
static size_t answer_length(const SprySocks *socks) {
    const uint8_t *answer = socks->answer;
    if (socks->stage != CONNECTING || socks->len < 2 || answer[0] != VERSION || answer[1] != 0)
        return 2;
    if (socks->len < 5)
        return 5;
    return 6 + (answer[3] == IPV4 ? 4U : answer[3] == IPV6 ? 16U : 1U + answer[4]);
}

static SprySocksState act_on_answer(SprySocks *socks, int fd) {
    static const char *const refusals[] = {
        [2] = "does not allow the connection",
        [3] = "cannot reach the server's network",
        [4] = "cannot reach the server",
        [5] = "says that the server refused the connection",
        [6] = "timed out on its way to the server",
    };
    uint8_t version = socks->answer[0], code = socks->answer[1];
    if (socks->stage == LOGGING_IN)
        return code == 0 ? enter(socks, fd, CONNECTING) : fail(socks, "refused the user and password");
    if (version != VERSION)
        return fail(socks, "does not speak SOCKS5");
    if (socks->stage == CONNECTING && code == 0)
        return SPRY_SOCKS_DONE;
    if (socks->stage == CONNECTING)
        return fail(socks, code < G_N_ELEMENTS(refusals) && refusals[code] ? refusals[code] : "failed to connect");
    if (code == NO_LOGIN || (code == PASSWORD_LOGIN && socks->proxy->user))
        return enter(socks, fd, code == NO_LOGIN ? CONNECTING : LOGGING_IN);
    return fail(socks, "wants a login that was not given; write it as USER:PASSWORD@HOST:PORT");
}

SprySocksState spry_socks_advance(SprySocks *socks, int fd) {
    if (socks->stage == STARTING)
        return socks->server->port && strlen(socks->server->host) <= UINT8_MAX
                   ? enter(socks, fd, GREETED)
                   : fail(socks, "cannot take that address");
    while (socks->len < answer_length(socks)) {
        ssize_t got = recv(fd, socks->answer + socks->len, answer_length(socks) - socks->len, 0);
        if (got <= 0)
            return got < 0 && errno == EAGAIN ? SPRY_SOCKS_WAITING : fail(socks, "closed the connection");
        socks->len += (size_t)got;
    }
    return act_on_answer(socks, fd);
}
