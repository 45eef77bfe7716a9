/* Paths that are used later, by when a daemon has changed its working directory. Any thread. */
#ifndef SPRY_BASE_PATH_H
#define SPRY_BASE_PATH_H

#include <glib.h>

/* A path that names the same file from any directory, for g_free. NULL and "" stay as they are. */
char *spry_absolute_path(const char *path);
/* The same for what follows `prefix`, as in `unix:PATH`. A name that does not start with it stays as it is. */
char *spry_absolute_after(const char *prefix, const char *name);
/* The same for a keytab, which is a path or KIND:NAME. */
char *spry_absolute_keytab(const char *name);

#endif
