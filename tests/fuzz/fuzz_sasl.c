/* Plays a peer to a SASL layer twice, speaking at once and in pieces. The layer must say the same, end the same, and
 * pass on the same bytes. Input: the flags, the cuts, then the peer's bytes.
 *
 * Errands run here and at once. A client has a mechanism of the test's, whose wrapping changes nothing. */
#include "net/layer/sasl.h"
#include "net/login/errand.h"
#include "tests/fuzz/fuzz.h"

enum {
    IS_CLIENT = 1,
    IS_PROTECTED = 2,
    MAX_MESSAGE = 1000,
};

static struct {
    const SpryErrandType *type;
    void *data;
} errand;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
SpryErrand *__wrap_spry_errand_start(SpryPool *pool, const SpryErrandType *type, void *data);
void __wrap_spry_errand_cancel(SpryErrand *cancelled);

SpryErrand *__wrap_spry_errand_start(SpryPool *pool G_GNUC_UNUSED, const SpryErrandType *type, void *data) {
    g_assert_null(errand.type);
    errand.type = type;
    errand.data = data;
    return (SpryErrand *)&errand;
}

void __wrap_spry_errand_cancel(SpryErrand *cancelled) {
    if (cancelled)
        ((const SpryErrandType *)g_steal_pointer(&errand.type))->drop(errand.data);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool run_errand(void) {
    const SpryErrandType *type = g_steal_pointer(&errand.type);
    if (type) {
        type->work(errand.data);
        type->done(errand.data);
    }
    return type;
}

/* The socket. */

typedef struct {
    SpryLayer layer;
    SpryBytes rest;
    size_t arrived;
    GString *said;
} Wire;

static SpryRead read_wire(SpryLayer *layer, uint8_t *into, size_t room, bool peek) {
    Wire *wire = (Wire *)layer;
    size_t len = MIN(room, wire->arrived);
    if (len)
        memcpy(into, wire->rest.data, len);
    if (len && !peek) {
        wire->rest = (SpryBytes){ wire->rest.data + len, wire->rest.len - len };
        wire->arrived -= len;
    }
    return (SpryRead){ .len = len };
}

static bool write_wire(SpryLayer *layer, const uint8_t *data, size_t len) {
    g_string_append_len(((Wire *)layer)->said, (const char *)data, (gssize)len);
    return true;
}

static void ignore_wake(SpryLayer *layer G_GNUC_UNUSED) {}

/* The mechanisms. */

static bool check_password(const char *user G_GNUC_UNUSED, const char *password, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED) {
    return g_str_equal(password, "pw");
}

static bool step(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error G_GNUC_UNUSED) {
    g_byte_array_append(said, heard.data, (guint)heard.len);
    dialogue->is_complete = heard.len && heard.data[0] == '!';
    return true;
}

static bool copy(SpryDialogue *dialogue G_GNUC_UNUSED, SpryBytes bytes, SpryBuffer *out) {
    return bytes.data[0] != '?' && spry_buffer_append(out, bytes.data, bytes.len);
}

static void free_dialogue(SpryDialogue *dialogue) {
    g_free(dialogue);
}

static void ignore_start(SprySaslOwner *owner G_GNUC_UNUSED) {}

static unsigned ends;

static void count_end(SprySaslOwner *owner G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED) {
    ends++;
}

static SpryLayer *stack(uint8_t flags, Wire *wire) {
    static const SpryAccounts accounts = { 1 << SPRY_MECHANISM_PLAIN | 1 << SPRY_MECHANISM_ANONYMOUS,
                                           .check_password = check_password };
    static const SpryDialogueType type = { step, copy, copy, free_dialogue };
    static SprySaslOwner owner = { .start = ignore_start, .end = count_end };
    SpryLayer *layer = flags & IS_CLIENT ? spry_sasl_client_layer_new(&owner, MAX_MESSAGE)
                                         : spry_sasl_server_layer_new(&accounts, NULL, MAX_MESSAGE);
    layer->below = &wire->layer;
    if (flags & IS_CLIENT) {
        SpryDialogue *dialogue = g_new(SpryDialogue, 1);
        SpryProtection protection = flags & IS_PROTECTED ? SPRY_PROTECTION_AUTH_INT : SPRY_PROTECTION_AUTH;
        *dialogue = (SpryDialogue){ &type, .identity = { NULL, SPRY_MECHANISM_GSSAPI, protection }, .max_piece = 100 };
        layer->type->negotiate(layer);
        spry_sasl_layer_begin(layer, dialogue, "pw");
        run_errand();
    }
    return layer;
}

typedef struct {
    GString *said, *passed;
    SpryLayerState state;
} Outcome;

static Outcome converse(uint8_t flags, Cuts cuts, SpryBytes input) {
    static const SpryLayerType wire_type = { .read = read_wire, .write = write_wire, .wake = ignore_wake };
    Outcome outcome = { g_string_new(""), g_string_new(""), SPRY_LAYER_NEGOTIATING };
    Wire wire = { { .type = &wire_type }, input, 0, outcome.said };
    ends = 0;
    SpryLayer *layer = stack(flags, &wire);
    while (wire.rest.len && layer->state <= SPRY_LAYER_OPEN) {
        wire.arrived = next_piece(&cuts, wire.rest.len);
        while (layer->state == SPRY_LAYER_NEGOTIATING && layer->type->negotiate(layer) && run_errand()) {
        }
        while (layer->state == SPRY_LAYER_OPEN && (wire.arrived || layer->type->has_input(layer))) {
            uint8_t bytes[300];
            SpryRead read = spry_layer_read(layer, bytes, sizeof bytes, false);
            g_assert_nonnull(layer->type->identity(layer));
            g_string_append_len(outcome.passed, (const char *)bytes, (gssize)read.len);
        }
    }
    outcome.state = layer->state;
    g_assert_cmpint(layer->state == SPRY_LAYER_FAILED, ==, layer->failure != NULL);
    g_assert_true(!layer->failure || g_utf8_validate(layer->failure, -1, NULL));
    g_free(layer->failure);
    layer->type->free(layer);
    g_assert_cmpuint(ends, ==, flags & IS_CLIENT);
    return outcome;
}

bool fuzz(SpryBytes input) {
    uint8_t flags = take_byte(&input);
    Cuts cuts = take_cuts(&input);
    Outcome whole = converse(flags, (Cuts){ 0 }, input), pieced = converse(flags, cuts, input);
    g_assert_cmpint(whole.state, ==, pieced.state);
    g_assert_true(g_string_equal(whole.said, pieced.said));
    g_assert_true(whole.state == SPRY_LAYER_FAILED || g_string_equal(whole.passed, pieced.passed));
    GString *strings[] = { whole.said, whole.passed, pieced.said, pieced.passed };
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_string_free(strings[i], true);
    return whole.state == SPRY_LAYER_OPEN;
}
