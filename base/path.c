#include "base/path.h"

#include <unistd.h>

/* Symbolic links stay unresolved, since files are rotated by turning them, and so ".." must stay too. */
char *spry_absolute_path(const char *path) {
    g_autofree char *directory = path && *path && !g_path_is_absolute(path) ? getcwd(NULL, 0) : NULL;
    return directory ? g_build_filename(directory, path, NULL) : g_strdup(path);
}

char *spry_absolute_after(const char *prefix, const char *name) {
    g_autofree char *path = g_str_has_prefix(name, prefix) ? spry_absolute_path(name + strlen(prefix)) : NULL;
    return path ? g_strconcat(prefix, path, NULL) : g_strdup(name);
}

char *spry_absolute_keytab(const char *name) {
    if (!name || !strchr(name, ':'))
        return spry_absolute_path(name);
    return spry_absolute_after(g_str_has_prefix(name, "WRFILE:") ? "WRFILE:" : "FILE:", name);
}
