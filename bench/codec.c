/* bench-codec: encodes or decodes the Batch in a file, again and again, through the public API. */
#include "measure.h"
#include "probe.h"

#include <spry/spry.h>

typedef struct {
    SpryProtocol protocol;
    SpryBytes bytes;
    SpryArena *arena;
    Batch batch;
} Subject;

static void decode(void *data) {
    Subject *subject = data;
    spry_arena_clear(subject->arena);
    require(spry_decode(&batch_type, subject->bytes, subject->protocol, subject->arena, &subject->batch, NULL, NULL),
            "the file holds no Batch");
}

static void encode(void *data) {
    const Subject *subject = data;
    g_bytes_unref(spry_encode(&batch_type, &subject->batch, subject->protocol, NULL));
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: encode|decode binary|compact FILE SECONDS");
    g_autofree char *file = NULL;
    size_t len = 0;
    require(g_file_get_contents(argv[3], &file, &len, NULL), "cannot read the file");
    g_autoptr(SpryArena) arena = spry_arena_new();
    Subject subject = { .protocol = g_str_equal(argv[2], "compact") ? SPRY_PROTOCOL_COMPACT : SPRY_PROTOCOL_BINARY,
                        .bytes = { (const uint8_t *)file, len },
                        .arena = arena };

    decode(&subject);
    print_rate(g_str_equal(argv[1], "encode") ? encode : decode, &subject, g_ascii_strtod(argv[4], NULL));

    g_autoptr(GBytes) original = g_bytes_new_static(file, len);
    g_autoptr(GBytes) again = spry_encode(&batch_type, &subject.batch, subject.protocol, NULL);
    require(again && g_bytes_equal(original, again), "the round trip changed the bytes");
    return EXIT_SUCCESS;
}
