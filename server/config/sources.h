/* Gathers settings as text from a command line, the environment and a file. It knows their names, not their meaning. */
#ifndef SPRY_SERVER_CONFIG_SOURCES_H
#define SPRY_SERVER_CONFIG_SOURCES_H

#include <spry/error.h>

/* In rising order of precedence. */
typedef enum {
    SPRY_FROM_FILE,
    SPRY_FROM_ENVIRONMENT,
    SPRY_FROM_FLAG,
    SPRY_SOURCE_COUNT,
} SprySource;

typedef struct {
    const GOptionEntry *entry;
    char *text;     /* NULL for a flag without a value. */
    char *spelling; /* For errors: "--queue", "STORE_QUEUE" or "store.conf: queue". */
    char *source;   /* For the admin endpoint. */
} SprySetting;

typedef struct {
    const GOptionEntry *entries;     /* The caller's. The last has no name. */
    GArray *from[SPRY_SOURCE_COUNT]; /* SprySetting, in the order in which they were written. */
} SprySources;

/* The entry whose value names the file. */
#define SPRY_CONFIG_ENTRY "config"

/* `sources` needs spry_sources_clear even if this fails. --help prints the entries, and exits. */
bool spry_sources_read(SprySources *sources, const char *prefix, char **argv, GError **error);
void spry_sources_clear(SprySources *sources);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SprySources, spry_sources_clear)

bool spry_entry_is_switch(const GOptionEntry *entry);

#endif
