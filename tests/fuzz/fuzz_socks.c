/* Plays a SOCKS proxy twice, answering at once and in pieces. The client must say the same, end the same, and leave
 * the same bytes unread. Input: the flags, the cuts, then the proxy's answers. */
#include "client/link/socks.h"
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    HAS_LOGIN = 1,
    LONGEST_INPUT = 1000, /* So that every piece has room in the socket. */
};

static void note_rest(GString *log, int fd) {
    char bytes[LONGEST_INPUT];
    for (ssize_t got; (got = recv(fd, bytes, sizeof bytes, 0)) > 0;)
        g_string_append_len(log, bytes, got);
}

static bool can_read(int fd) {
    return recv(fd, &(char){ 0 }, 1, MSG_PEEK) >= 0;
}

static SprySocksState shake_hands(uint8_t flags, Cuts cuts, SpryBytes answers, GString *log) {
    char hosts[][16] = { "server.example", "192.0.2.1", "2001:db8::1" }, user[] = "user";
    SpryEndpoint proxy = { .user = flags & HAS_LOGIN ? user : NULL, .password = user };
    SpryEndpoint server = { .host = hosts[flags / 2 % G_N_ELEMENTS(hosts)], .port = 9090 };
    SprySocks socks = { .proxy = &proxy, .server = &server };
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));

    SprySocksState state = spry_socks_advance(&socks, ends[0]);
    size_t sent = 0;
    while (state == SPRY_SOCKS_WAITING) {
        size_t len = next_piece(&cuts, answers.len - sent);
        g_assert_no_errno(len ? (int)send(ends[1], answers.data + sent, len, 0) : shutdown(ends[1], SHUT_WR));
        sent += len;
        while (state == SPRY_SOCKS_WAITING && can_read(ends[0]))
            state = spry_socks_advance(&socks, ends[0]);
    }
    g_assert_cmpint(state == SPRY_SOCKS_FAILED, ==, socks.failure[0] != '\0');

    g_string_append(log, socks.failure);
    note_rest(log, ends[1]);
    note_rest(log, ends[0]);
    g_string_append_len(log, (const char *)answers.data + sent, (gssize)(answers.len - sent));
    close(ends[0]);
    close(ends[1]);
    return state;
}

bool fuzz(SpryBytes input) {
    uint8_t flags = take_byte(&input);
    Cuts cuts = take_cuts(&input);
    input.len = MIN(input.len, LONGEST_INPUT);
    g_autoptr(GString) whole = g_string_new(""), pieced = g_string_new("");
    SprySocksState state = shake_hands(flags, (Cuts){ 0 }, input, whole);
    g_assert_cmpint(shake_hands(flags, cuts, input, pieced), ==, state);
    g_assert_true(g_string_equal(whole, pieced));
    return state == SPRY_SOCKS_DONE;
}
