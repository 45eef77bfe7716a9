/* What the fuzz targets share. An input starts with a few bytes of settings, which seeds.py writes too. */
#ifndef SPRY_TESTS_FUZZ_H
#define SPRY_TESTS_FUZZ_H

#include <spry/value.h>

/* Each target defines this. It aborts on a finding, and returns whether spry accepted the input. */
bool fuzz(SpryBytes input);

/* Makes a finding of a critical message, or of GObject's warning. spry may warn of a peer. */
static inline void watch_logs(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_log_set_fatal_mask("GLib-GObject", G_LOG_LEVEL_WARNING);
}

/* Removes the first byte. 0 if there is none. */
static inline uint8_t take_byte(SpryBytes *input) {
    if (!input->len)
        return 0;
    input->len--;
    return *input->data++;
}

static inline bool same_bytes(SpryBytes a, SpryBytes b) {
    return a.len == b.len && (!a.len || (a.data && b.data && memcmp(a.data, b.data, a.len) == 0));
}

/* The lengths of the pieces in which a stream arrives. They repeat, and 0 stands for all the rest. */
typedef struct {
    uint8_t lengths[4];
    unsigned turn;
} Cuts;

static inline Cuts take_cuts(SpryBytes *input) {
    Cuts cuts = { 0 };
    for (size_t i = 0; i < sizeof cuts.lengths; i++)
        cuts.lengths[i] = take_byte(input);
    return cuts;
}

static inline size_t next_piece(Cuts *cuts, size_t left) {
    size_t len = cuts->lengths[cuts->turn++ % sizeof cuts->lengths];
    return len ? MIN(len, left) : left;
}

#endif
