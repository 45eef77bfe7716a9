/* What the two loops of bench-load share. */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include "measure.h"

#include <fcntl.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

enum {
    MAX_EVENTS = 256
};

static inline GString *repeated(const char *path, size_t times) {
    g_autofree char *file = NULL;
    size_t len = 0;
    require(g_file_get_contents(path, &file, &len, NULL), "cannot read a file");
    GString *all = g_string_new(NULL);
    while (times--)
        g_string_append_len(all, file, (gssize)len);
    return all;
}

/* Returns a non-blocking socket to that port on loopback. */
static inline int dial(const char *port) {
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)strtoul(port, NULL, 10)), { htonl(INADDR_LOOPBACK) }, { 0 }
    };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

/* Takes the arguments that follow the word `open`. */
void run_open_loop(int count, char **words);

#endif
