/* What the benchmarks' programs share, in C and in C++. Each prints its figures as NAME=VALUE words, for run.py. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* What the clients echo. */
#define ECHO_TEXT "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, otherwise);
        exit(EXIT_FAILURE);
    }
}

/* In seconds. */
static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Repeats `step` for `seconds`, after once to warm up, and prints how often it ran each second. */
static inline void print_rate(void (*step)(void *data), void *data, double seconds) {
    step(data);
    double start = now(), elapsed, steps = 0;
    do {
        step(data);
        steps++;
    } while ((elapsed = now() - start) < seconds);
    printf("rate=%f\n", steps / elapsed);
}

/* As probe-server does. */
static inline void print_ready(int port) {
    printf("listening on 127.0.0.1:%d\n", port);
    fflush(stdout);
}

#ifndef __cplusplus
/* Returns a socket on a free port, which it prints. */
static inline int listen_on_loopback(void) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                && getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) == 0,
            "cannot listen on loopback");
    print_ready(ntohs(address.sin_port));
    return fd;
}
#endif

#endif
