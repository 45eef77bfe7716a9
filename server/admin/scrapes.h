/* Serves a page that may be huge and slow to build. It is built on a thread of its own, once for all who asked
 * meanwhile, and they read from the one copy. On the web server's loop, unless a function says otherwise. */
#ifndef SPRY_SERVER_ADMIN_SCRAPES_H
#define SPRY_SERVER_ADMIN_SCRAPES_H

#include "net/loop/loop.h"

#include <spry/value.h>

typedef enum {
    SPRY_SCRAPE_NONE,
    SPRY_SCRAPE_WAITING, /* For a build to begin, so that no figure is older than the request. */
    SPRY_SCRAPE_BUILDING,
    SPRY_SCRAPE_READING,
    SPRY_SCRAPE_CUT, /* It had stopped reading, and has lost its page to make room. */
} SpryScrapeState;

/* One request for the page. Starts as zeroes. */
typedef struct {
    SpryScrapeState state;
    SpryJob *update; /* Deferred when it has got or lost its page. */
    GBytes *page;
    size_t taken;
    SpryTime taken_at;
    GList place;
} SpryScrape;

typedef struct SpryScrapes SpryScrapes;

/* Any thread. `build` returns text for g_free. NULL with `error` set. */
SpryScrapes *spry_scrapes_new(SpryLoop *loop, char *(*build)(void), GError **error);
/* Any other thread, once every scrape has ended and before the loop stops. Waits for a build that is under way. */
void spry_scrapes_free(SpryScrapes *scrapes);

void spry_scrape_begin(SpryScrapes *scrapes, SpryScrape *scrape, SpryJob *update);
/* The next piece of the page, which lasts until the scrape ends or is cut. Empty when all is taken. */
SpryBytes spry_scrape_take(SpryScrape *scrape, SpryTime now);
/* Accepts one that has not begun. */
void spry_scrape_end(SpryScrapes *scrapes, SpryScrape *scrape);

#endif
