/* Paths that are used later, by when a daemon has changed its working directory. Any thread. */
#ifndef SPRY_BASE_PATH_H
#define SPRY_BASE_PATH_H

#include <glib.h>

/* A path that names the same file from any directory, for g_free. NULL and "" stay as they are. */
char *spry_absolute_path(const char *path);

#endif
