/* bench-epoll-echo: the limit for a server on epoll. One read and one write an event, and no Thrift. */
#include "measure.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 256
};

static void watch(int poller, int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    require(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }) == 0,
            "cannot take a connection");
}

static void echo(int fd) {
    static char buffer[2 << 20];
    ssize_t len = recv(fd, buffer, sizeof buffer, 0);
    if (len <= 0 || send(fd, buffer, (size_t)len, MSG_NOSIGNAL) != len)
        close(fd);
}

int main(void) {
    int listener = listen_on_loopback(), poller = epoll_create1(0);
    watch(poller, listener);
    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int ready = epoll_wait(poller, events, MAX_EVENTS, -1);
        for (int i = 0; i < ready; i++)
            if (events[i].data.fd == listener)
                watch(poller, accept(listener, NULL, NULL));
            else
                echo(events[i].data.fd);
    }
}
