/* While the pages being read take too much, the next build waits: until one is finished, or its readers have stalled.
 */
#include "server/admin/scrapes.h"

#include "base/footprint.h"

#define STALLED SPRY_SECOND

enum {
    PIECE = 128 << 10,
    LEAST_PAGES = 2, /* So many may be read at once whatever their size, ... */
    ROOM = 16 << 20, /* ... and more while they take less than this. */
};

struct SpryScrapes {
    SpryLoop *loop, *builder;
    char *(*build)(void);
    GQueue all; /* Oldest first, so those that share a page are side by side. */
    SpryTimer timer;
    SpryJob job; /* Goes to the builder and back, with the next two. */
    bool is_building;
    GBytes *built;
};

/* The pages that are being read. */
typedef struct {
    size_t count, bytes;
    GBytes *stalest;
    SpryTime stalest_taken_at;
} Held;

static Held survey(const SpryScrapes *scrapes) {
    Held held = { .stalest_taken_at = SPRY_NEVER };
    for (const GList *place = scrapes->all.head; place;) {
        GBytes *page = ((SpryScrape *)place->data)->page;
        SpryTime taken_at = 0;
        for (const SpryScrape *reader; place && (reader = place->data)->page == page; place = place->next)
            taken_at = MAX(taken_at, reader->taken_at);
        if (!page)
            continue;
        held.count++;
        held.bytes += g_bytes_get_size(page);
        if (taken_at < held.stalest_taken_at) {
            held.stalest = page;
            held.stalest_taken_at = taken_at;
        }
    }
    return held;
}

/* Moves on those in the state `from` that hold `page`, and gives them `new_page`. */
static void advance(SpryScrapes *scrapes, SpryScrapeState from, GBytes *page, GBytes *new_page) {
    g_autoptr(GBytes) old = page ? g_bytes_ref(page) : NULL; /* It is compared until the end. */
    for (GList *place = scrapes->all.head; place; place = place->next) {
        SpryScrape *scrape = place->data;
        if (scrape->state != from || scrape->page != old)
            continue;
        scrape->state++;
        g_bytes_unref(scrape->page);
        scrape->page = new_page ? g_bytes_ref(new_page) : NULL;
        scrape->taken_at = scrapes->loop->now;
        spry_loop_defer(scrapes->loop, scrape->update);
    }
}

static bool has_waiting(const SpryScrapes *scrapes) {
    return scrapes->all.tail && ((SpryScrape *)scrapes->all.tail->data)->state == SPRY_SCRAPE_WAITING;
}

static void build_page(SpryJob *job);

static void build_if_due(SpryScrapes *scrapes) {
    spry_timer_set(&scrapes->timer, SPRY_NEVER);
    if (scrapes->is_building || !has_waiting(scrapes))
        return;
    for (Held held; (held = survey(scrapes)).count >= LEAST_PAGES && held.bytes >= ROOM;) {
        if (scrapes->loop->now < held.stalest_taken_at + STALLED) {
            spry_timer_set(&scrapes->timer, held.stalest_taken_at + STALLED);
            return;
        }
        advance(scrapes, SPRY_SCRAPE_READING, held.stalest, NULL);
    }
    advance(scrapes, SPRY_SCRAPE_WAITING, NULL, NULL);
    scrapes->is_building = true;
    scrapes->job.run = build_page;
    spry_loop_post(scrapes->builder, &scrapes->job);
}

static void hand_out_page(SpryJob *job) {
    SpryScrapes *scrapes = SPRY_CONTAINER_OF(job, SpryScrapes, job);
    advance(scrapes, SPRY_SCRAPE_BUILDING, NULL, scrapes->built);
    g_bytes_unref(g_steal_pointer(&scrapes->built));
    scrapes->is_building = false;
    build_if_due(scrapes);
}

/* On the builder. Building leaves about as much free memory behind as the page takes. */
static void build_page(SpryJob *job) {
    SpryScrapes *scrapes = SPRY_CONTAINER_OF(job, SpryScrapes, job);
    char *text = scrapes->build();
    size_t len = strlen(text);
    scrapes->built = g_bytes_new_take(text, len);
    spry_note_allocated(len);
    spry_note_freed(len);
    job->run = hand_out_page;
    spry_loop_post(scrapes->loop, job);
}

static void on_timer(SpryTimer *timer) {
    build_if_due(SPRY_CONTAINER_OF(timer, SpryScrapes, timer));
}

SpryScrapes *spry_scrapes_new(SpryLoop *loop, char *(*build)(void), GError **error) {
    SpryLoop *builder = spry_loop_start("thrift-metrics", error);
    if (!builder)
        return NULL;
    SpryScrapes *scrapes = g_new(SpryScrapes, 1);
    *scrapes = (SpryScrapes){ .loop = loop, .builder = builder, .build = build };
    spry_timer_init(&scrapes->timer, loop, on_timer);
    return scrapes;
}

void spry_scrapes_free(SpryScrapes *scrapes) {
    spry_loop_stop(scrapes->builder);
    spry_loop_sync(scrapes->loop);
    g_free(scrapes);
}

void spry_scrape_begin(SpryScrapes *scrapes, SpryScrape *scrape, SpryJob *update) {
    *scrape = (SpryScrape){ .state = SPRY_SCRAPE_WAITING, .update = update, .place.data = scrape };
    g_queue_push_tail_link(&scrapes->all, &scrape->place);
    build_if_due(scrapes);
}

SpryBytes spry_scrape_take(SpryScrape *scrape, SpryTime now) {
    size_t len;
    const uint8_t *text = g_bytes_get_data(scrape->page, &len);
    SpryBytes piece = { text + scrape->taken, MIN(len - scrape->taken, (size_t)PIECE) };
    scrape->taken += piece.len;
    scrape->taken_at = now;
    return piece;
}

void spry_scrape_end(SpryScrapes *scrapes, SpryScrape *scrape) {
    if (scrape->state == SPRY_SCRAPE_NONE)
        return;
    g_queue_unlink(&scrapes->all, &scrape->place);
    g_bytes_unref(scrape->page);
    *scrape = (SpryScrape){ 0 };
    build_if_due(scrapes);
}
