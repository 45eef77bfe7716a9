#include "client/link/descriptors.h"

#include <stdatomic.h>
#include <sys/resource.h>

static atomic_ullong taken, limit;

void spry_link_descriptors_take(void) {
    struct rlimit descriptors = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &descriptors);
    limit = descriptors.rlim_cur;
    taken++;
}

void spry_link_descriptors_give_back(void) {
    taken--;
}

uint64_t spry_link_descriptors_taken(void) {
    return taken;
}

uint64_t spry_link_descriptors_limit(void) {
    return limit;
}
