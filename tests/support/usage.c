#include "tests/support/usage.h"

#include "tests/support/suite.h"

#include <malloc.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes") __attribute__((weak));

size_t heap_bytes(void) {
    return sanitizer_bytes ? sanitizer_bytes() : mallinfo2().uordblks + mallinfo2().hblkhd;
}

size_t held_bytes(void) {
    if (sanitizer_bytes)
        return heap_bytes();
    g_autofree char *pages = NULL;
    ck_assert(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
    return g_ascii_strtoull(strchr(pages, ' '), NULL, 10) * (size_t)getpagesize();
}

bool is_sanitized(void) {
    return sanitizer_bytes;
}

unsigned repeats(unsigned count) {
    return is_sanitized() ? count / 10 : count;
}

unsigned count_threads(const char *name_prefix) {
    g_autoptr(GDir) folder = g_dir_open("/proc/self/task", 0, NULL);
    unsigned count = 0;
    for (const char *id; (id = g_dir_read_name(folder));) {
        g_autofree char *path = g_strdup_printf("/proc/self/task/%s/comm", id), *name = NULL;
        count += g_file_get_contents(path, &name, NULL, NULL) && g_str_has_prefix(name, name_prefix);
    }
    return count;
}

unsigned open_descriptors(void) {
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count - 1; /* The folder's own. */
}

void await_usage(unsigned threads, unsigned descriptors) {
    gint64 deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    while ((count_threads("") != threads || open_descriptors() != descriptors) && g_get_monotonic_time() < deadline)
        g_usleep(1000);
    ck_assert_uint_eq(count_threads(""), threads);
    ck_assert_uint_eq(open_descriptors(), descriptors);
}

void limit_descriptors(unsigned count) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = count;
    ck_assert_msg(setrlimit(RLIMIT_NOFILE, &limit) == 0, "this test needs a hard limit of %u descriptors", count);
}

int hold_port(uint16_t *port) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_ge(fd, 0);
    ck_assert(!bind(fd, (struct sockaddr *)&address, sizeof address));
    ck_assert(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
    ck_assert(!getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }));
    *port = ntohs(address.sin_port);
    return fd;
}
