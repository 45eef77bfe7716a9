#include "base/cgroup.h"

#include <string.h>

/* In a container the group's own folder may be mounted as the top one, which the walk then reaches last. */
static size_t least_limit(const char *mount, const char *group, const char *file) {
    size_t least = SIZE_MAX;
    g_autofree char *folder = g_strdup(group);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename(mount, folder, file, NULL), *text = NULL;
        guint64 limit;
        if (g_file_get_contents(path, &text, NULL, NULL)
            && g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, SIZE_MAX, &limit, NULL))
            least = MIN(least, (size_t)limit);
    }
    return least;
}

/* Each line reads ID:CONTROLLERS:GROUP, where version 2 names no controller. */
size_t spry_cgroup_memory_limit(const char *root) {
    g_autofree char *path = g_strconcat(root, "/proc/self/cgroup", NULL), *text = NULL;
    g_auto(GStrv) lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    size_t least = SIZE_MAX;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3 || (*fields[1] && !strstr(fields[1], "memory")))
            continue;
        g_autofree char *mount = g_strconcat(root, "/sys/fs/cgroup/", fields[1], NULL);
        size_t limit = least_limit(mount, fields[2], *fields[1] ? "memory.limit_in_bytes" : "memory.max");
        least = MIN(least, limit);
    }
    return least;
}
