/* Decodes plain values, which are bools, numbers and short strings, alone or in containers. It checks the input, the
 * arena and the budget once for a run of them, as if each were as long as it can be. It raises no fault: whatever is
 * not plain, or too near a limit, it leaves to wire/codec/decoder.h. Included by wire/codec/reads.h. */

enum {
    PLAIN_INPUT = 4 + SPRY_SHORT_STRING, /* The most that is read for one value, or for a container's header. */
};

/* A run that has changed nothing yet in the reader or the arena. */
typedef struct {
    const uint8_t *at;
    uint8_t *memory; /* The arena's next free byte. */
} Run;

/* Whether the run may read `input` bytes and take `memory`, which is a multiple of the arena's alignment. */
SPRY_INLINE bool has_space(const SpryReader *in, const uint8_t *at, size_t input, size_t memory) {
    return SPRY_LIKELY(input <= (size_t)(in->end - at)) && SPRY_LIKELY(memory <= in->arena->left)
           && SPRY_LIKELY(memory <= in->budget);
}

SPRY_INLINE const uint8_t *end_run(SpryReader *in, Run run) {
    size_t used = (size_t)(run.memory - in->arena->at);
    in->budget -= used;
    spry_arena_advance(in->arena, used);
    return run.at;
}

/* A string is copied with one move, whatever its length. */
SPRY_INLINE bool take_plain(Run *run, SpryKind kind, void *value) {
    if (kind != SPRY_KIND_STRING)
        return get_scalar(&run->at, kind, value);
    size_t len;
    const uint8_t *from = get_short_size(run->at, &len);
    if (SPRY_UNLIKELY(len >= SPRY_SHORT_STRING))
        return false;
    memcpy(run->memory, from, SPRY_SHORT_STRING);
    run->memory[len] = '\0';
    *(SprySpan *)value = (SprySpan){ run->memory, len };
    *run = (Run){ from + len, run->memory + len + 1 };
    return true;
}

SPRY_INLINE bool take_entry(Run *run, SpryLayout layout, uint8_t *entry) {
    return take_plain(run, layout.first, entry)
           && (!layout.is_map || take_plain(run, layout.second, entry + layout.offset));
}

/* These two return the end of what they decoded, or NULL with nothing changed but `*value`. */

SPRY_INLINE const uint8_t *try_plain_value(SpryReader *in, const uint8_t *at, SpryKind kind, void *value) {
    if (kind != SPRY_KIND_STRING)
        return SPRY_LIKELY(in->end - at >= SPRY_LONGEST_VARINT) && get_scalar(&at, kind, value) ? at : NULL;
    Run run = { at, in->arena->at };
    return has_space(in, at, PLAIN_INPUT, SPRY_SHORT_STRING) && take_plain(&run, kind, value) ? end_run(in, run) : NULL;
}

/* For a container of a few entries, so that little is lost if one of them is not plain. */
SPRY_INLINE const uint8_t *try_plain_container(SpryReader *in, const uint8_t *at, SpryLayout layout, SprySpan *span) {
    size_t count;
    if (SPRY_UNLIKELY(in->end - at < PLAIN_INPUT) || SPRY_UNLIKELY(in->strict) || !get_few(&at, layout, &count))
        return NULL;
    size_t size = count * layout.size;
    if (!has_space(in, at, count * (1 + layout.is_map) * PLAIN_INPUT,
                   count * (spry_arena_round(layout.size) + spry_strings_in(layout) * SPRY_SHORT_STRING)))
        return NULL;
    if (!count) {
        *span = (SprySpan){ 0 };
        return at;
    }
    uint8_t *entry = in->arena->at, *end = entry + size;
    *span = (SprySpan){ entry, count };
    Run run = { at, end };
    do {
        if (!take_entry(&run, layout, entry))
            return NULL;
    } while ((entry += layout.size) != end);
    return end_run(in, run);
}

/* Takes as many as it can of `count` entries, whose memory has been allocated. Returns how many. */
SPRY_INLINE size_t take_plain_entries(SpryReader *in, SpryLayout layout, uint8_t *entries, size_t count) {
    count = MIN(count, spry_reader_left(in) / ((size_t)(1 + layout.is_map) * PLAIN_INPUT));
    if (spry_strings_in(layout))
        count = MIN(count, MIN(in->arena->left, in->budget) / (spry_strings_in(layout) * SPRY_SHORT_STRING));
    if (!count)
        return 0;
    Run run = { in->at, in->arena->at };
    size_t taken = 0;
    for (Run next = run; taken < count && take_entry(&next, layout, entries + taken * layout.size); taken++)
        run = next;
    in->at = spry_strings_in(layout) ? end_run(in, run) : run.at;
    return taken;
}
