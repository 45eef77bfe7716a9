#include "base/path.h"

#include <unistd.h>

/* Symbolic links stay unresolved, since files are rotated by turning them, and so ".." must stay too. */
char *spry_absolute_path(const char *path) {
    g_autofree char *directory = path && *path && !g_path_is_absolute(path) ? getcwd(NULL, 0) : NULL;
    return directory ? g_build_filename(directory, path, NULL) : g_strdup(path);
}
