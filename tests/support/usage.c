#include "tests/support/usage.h"

#include "tests/support/suite.h"

#include <malloc.h>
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

void limit_descriptors(unsigned count) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = count;
    ck_assert_msg(setrlimit(RLIMIT_NOFILE, &limit) == 0, "this test needs a hard limit of %u descriptors", count);
}
