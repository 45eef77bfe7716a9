/* The limits of the process's control group. */
#ifndef SPRY_BASE_CGROUP_H
#define SPRY_BASE_CGROUP_H

#include <spry/base.h>

/* The least memory limit of the group and those above it, or SIZE_MAX. `root` stands before /proc and /sys. */
size_t spry_cgroup_memory_limit(const char *root);

#endif
