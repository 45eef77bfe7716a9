/* bench-load open: streams of calls that arrive at random moments, whether or not earlier ones were answered. A call
 * takes an idle connection or makes one, states no deadline, and closes its connection when it times out. Only the last
 * stream is counted. The messages are small, and in the binary protocol. */
#include "load.h"

#include <unistd.h>

enum {
    WORDS_PER_STREAM = 5,
    LONGEST_REPLY = 512,
    TYPE_OFFSET = 7, /* In a framed message. */
    EXCEPTION = 3,
};

typedef struct {
    const GString *request, *reply;
    double time; /* When it is due, and then when it was sent. */
    bool is_counted, is_waiting;
    int fd;
} Call;

static GArray *calls; /* In the order of their times, and so of their timeouts. */
static GQueue idle_fds;
static unsigned counted, answered;
static int poller;

static void plan_stream(char **words, bool is_counted, GRand *dice) {
    Call call = { .request = repeated(words[0], 1), .reply = repeated(words[1], 1), .is_counted = is_counted };
    double rate = g_ascii_strtod(words[2], NULL);
    double from = g_ascii_strtod(words[3], NULL), until = g_ascii_strtod(words[4], NULL);
    for (long left = (long)(rate * (until - from) + 0.5); left > 0; left--) {
        call.time = g_rand_double_range(dice, from, until);
        g_array_append_val(calls, call);
        counted += is_counted;
    }
}

static int compare_times(const void *a, const void *b) {
    double first = ((const Call *)a)->time, second = ((const Call *)b)->time;
    return (first > second) - (first < second);
}

static void send_call(Call *call, const char *port) {
    call->fd = idle_fds.length ? GPOINTER_TO_INT(g_queue_pop_head(&idle_fds)) : dial(port);
    call->time = now();
    call->is_waiting = true;
    epoll_ctl(poller, EPOLL_CTL_ADD, call->fd, &(struct epoll_event){ EPOLLIN, { call } });
    require(send(call->fd, call->request->str, call->request->len, MSG_NOSIGNAL) == (ssize_t)call->request->len,
            "cannot send a whole request");
}

/* Part of a reply stays in the socket until the rest has come. A rejection is no answer, but keeps the connection. */
static void receive(Call *call, double timeout) {
    uint32_t frame[LONGEST_REPLY / sizeof(uint32_t)];
    ssize_t len = recv(call->fd, frame, sizeof frame, MSG_PEEK);
    require(len > 0, "the server closed a connection");
    if (len <= TYPE_OFFSET || (size_t)len < sizeof *frame + ntohl(*frame))
        return;
    recv(call->fd, frame, (size_t)len, 0);
    if (((const uint8_t *)frame)[TYPE_OFFSET] != EXCEPTION) {
        require((size_t)len == call->reply->len && memcmp(frame, call->reply->str, (size_t)len) == 0, "wrong reply");
        answered += call->is_counted && now() - call->time <= timeout;
    }
    call->is_waiting = false;
    epoll_ctl(poller, EPOLL_CTL_DEL, call->fd, NULL);
    g_queue_push_head(&idle_fds, GINT_TO_POINTER(call->fd));
}

static void play(const char *port, double timeout) {
    Call *oldest = &g_array_index(calls, Call, 0), *next = oldest, *end = oldest + calls->len;
    for (double start = now(); oldest < end;) {
        for (; next < end && next->time <= now() - start; next++)
            send_call(next, port);

        struct epoll_event events[MAX_EVENTS];
        int ready = epoll_wait(poller, events, MAX_EVENTS, 1);
        for (int i = 0; i < ready; i++)
            receive(events[i].data.ptr, timeout);

        for (; oldest < next && (!oldest->is_waiting || now() - oldest->time > timeout); oldest++)
            if (oldest->is_waiting)
                close(oldest->fd);
    }
}

void run_open_loop(int count, char **words) {
    require(count > 2 && (count - 2) % WORDS_PER_STREAM == 0,
            "usage: open PORT TIMEOUT (REQUEST_FILE REPLY_FILE RATE FROM UNTIL)...");
    g_autoptr(GRand) dice = g_rand_new_with_seed(1); /* Every server meets the same arrivals. */
    calls = g_array_new(FALSE, FALSE, sizeof(Call));
    for (int at = 2; at < count; at += WORDS_PER_STREAM)
        plan_stream(words + at, at + WORDS_PER_STREAM == count, dice);
    g_array_sort(calls, compare_times);
    poller = epoll_create1(0);
    play(words[0], g_ascii_strtod(words[1], NULL));
    printf("calls=%u answered=%u\n", counted, answered);
}
