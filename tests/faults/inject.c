#include "tests/faults/inject.h"

#include "base/block.h"
#include "base/thread.h"
#include "tests/support/wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Plan current;
static unsigned calls;

void inject(Plan plan) {
    pthread_mutex_lock(&lock);
    current = plan;
    calls = 0;
    pthread_mutex_unlock(&lock);
}

bool stop_injecting(void) {
    pthread_mutex_lock(&lock);
    bool has_disturbed = calls > current.skip;
    current.points = 0;
    pthread_mutex_unlock(&lock);
    return has_disturbed;
}

/* True with errno set if this call is to fail. It may lower `*len` instead. */
static bool fails(Point point, size_t *len) {
    pthread_mutex_lock(&lock);
    Plan plan = current;
    unsigned period = plan.lasts ? 1 : plan.period ? plan.period : UINT_MAX;
    bool is_due = plan.points & point && ++calls > plan.skip && (calls - plan.skip - 1) % period == 0;
    pthread_mutex_unlock(&lock);
    if (!is_due)
        return false;
    if (plan.act)
        plan.act();
    if (plan.most_bytes && len)
        *len = MIN(*len, plan.most_bytes);
    errno = plan.error;
    return plan.error;
}

WRAP(int, accept4, int fd, struct sockaddr *address, socklen_t *len, int flags) {
    return fails(AT_ACCEPT, NULL) ? -1 : real_accept4(fd, address, len, flags);
}

WRAP(int, connect, int fd, const struct sockaddr *address, socklen_t len) {
    return fails(AT_CONNECT, NULL) ? -1 : real_connect(fd, address, len);
}

WRAP(int, socket, int family, int type, int protocol) {
    return fails(AT_SOCKET, NULL) ? -1 : real_socket(family, type, protocol);
}

WRAP(int, eventfd, unsigned count, int flags) {
    return fails(AT_EVENTFD, NULL) ? -1 : real_eventfd(count, flags);
}

WRAP(ssize_t, recv, int fd, void *data, size_t len, int flags) {
    return fails(AT_RECV, &len) ? -1 : real_recv(fd, data, len, flags);
}

WRAP(ssize_t, send, int fd, const void *data, size_t len, int flags) {
    return fails(AT_SEND, &len) ? -1 : real_send(fd, data, len, flags);
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags) {
    size_t len = SIZE_MAX;
    if (fails(AT_SEND, &len))
        return -1;
    const struct iovec *first = message->msg_iov;
    return len == SIZE_MAX ? real_sendmsg(fd, message, flags)
                           : real_send(fd, first->iov_base, MIN(len, first->iov_len), flags);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data) {
    return fails(AT_THREAD, NULL) ? errno : real_pthread_create(thread, attributes, run, data);
}

WRAP(SpryBlock *, spry_block_new, size_t capacity) {
    return fails(AT_BLOCK, NULL) ? NULL : real_spry_block_new(capacity);
}

WRAP(void *, malloc, size_t size) {
    return spry_thread_name() && fails(AT_MALLOC, NULL) ? NULL : real_malloc(size);
}

/* libevent calls this one, out of the linker's reach, so it takes libc's name. */
__attribute__((visibility("default"))) int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event) {
    union {
        void *pointer;
        __typeof__(epoll_ctl) *function;
    } real = { dlsym(RTLD_NEXT, "epoll_ctl") };
    return op == EPOLL_CTL_ADD && fails(AT_WATCH, NULL) ? -1 : real.function(epfd, op, fd, event);
}
