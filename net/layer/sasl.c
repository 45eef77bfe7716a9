/* The negotiation. Each message is a byte of status, a length in four bytes, and a payload.
 *
 * Every step of the mechanism is an errand. Meanwhile the layer goes on reading, within a bound, so that it notices a
 * peer who has left, and the step is dropped if it is still queued. */
#include "net/layer/sasl.h"

#include "net/layer/sasl_frames.h"
#include "net/login/errand.h"
#include "net/login/mechanisms.h"
#include "net/login/names.h"

typedef enum {
    START = 1,
    OK,
    BAD,   /* The login is refused. */
    ERROR, /* It could not be judged. */
    COMPLETE,
} Status;

enum {
    HEADER_SIZE = 5,
    LONGEST_MECHANISM = 20,
    LONGEST_PAYLOAD = 64 << 10, /* What Active Directory allows a ticket. */
    MOST_WAITING = 2 * LONGEST_PAYLOAD,
    MOST_STEPS = 8,
    READ_SIZE = 4 << 10,
};

typedef enum {
    SILENT,    /* A server has heard nothing, or a client has not asked for its credentials. */
    STARTING,  /* A server awaits START, or a client its credentials. */
    STEPPING,  /* An errand has the dialogue. */
    LISTENING, /* For the peer's next token. */
} Stage;

typedef struct {
    SprySaslFrames frames;
    Stage stage;
    unsigned steps;
    bool has_said_start;
    bool is_peer_done; /* The server has said COMPLETE. */
    SpryErrand *errand;
    SpryPool *pool;
    const SpryAccounts *accounts; /* NULL for a client, whose are the next two. */
    SprySaslOwner *owner;         /* Until it has been told the end. */
    const char *secret;
} Sasl;

static SpryLayer *layer_of(Sasl *sasl) {
    return &sasl->frames.layer;
}

static bool is_negotiating(Sasl *sasl) {
    return layer_of(sasl)->state <= SPRY_LAYER_NEGOTIATING;
}

static void say(Sasl *sasl, Status status, const void *payload, size_t len) {
    uint8_t header[HEADER_SIZE] = { (uint8_t)status };
    uint32_t length = GUINT32_TO_BE((uint32_t)len);
    memcpy(header + 1, &length, sizeof length);
    spry_layer_write(layer_of(sasl)->below, header, sizeof header); /* The channel knows if these fail. */
    if (len)
        spry_layer_write(layer_of(sasl)->below, payload, len);
}

static void say_start(Sasl *sasl, SpryMechanism mechanism) {
    g_autofree char *name = g_ascii_strup(spry_mechanism_name(mechanism), -1);
    say(sasl, START, name, strlen(name));
    sasl->has_said_start = true;
}

/* The end. */

static void tell_owner(Sasl *sasl, const GError *error) {
    SprySaslOwner *owner = g_steal_pointer(&sasl->owner);
    sasl->secret = NULL;
    if (owner)
        owner->end(owner, error);
}

/* A client's reasons are its own business. */
static void fail(Sasl *sasl, const GError *error, bool tells_peer) {
    bool is_refusal = error->code == SPRY_ERROR_LOGIN;
    const char *told = sasl->accounts ? error->message : "the client has given up";
    if (tells_peer && (sasl->accounts || sasl->has_said_start))
        say(sasl, is_refusal ? BAD : ERROR, told, strlen(told));
    spry_errand_cancel(g_steal_pointer(&sasl->errand));
    g_clear_pointer(&sasl->frames.dialogue, spry_dialogue_free);
    spry_layer_fail(layer_of(sasl),
                    g_strconcat(is_refusal ? SPRY_TEXT_LOGIN_FAILED : "the login broke off: ", error->message, NULL));
    tell_owner(sasl, error);
}

G_GNUC_PRINTF(3, 4) static void object(Sasl *sasl, SpryErrorCode code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autoptr(GError) error = g_error_new_valist(SPRY_ERROR, (int)code, format, args);
    va_end(args);
    fail(sasl, error, true);
}

/* A server that says COMPLETE too soon has not proved who it is. */
static void open_layer(Sasl *sasl) {
    if (!sasl->frames.dialogue->is_complete) {
        object(sasl, SPRY_ERROR_PROTOCOL, "the server said that it was complete, and the mechanism is not");
        return;
    }
    layer_of(sasl)->state = SPRY_LAYER_OPEN;
    tell_owner(sasl, NULL);
}

/* Steps. */

typedef struct {
    Sasl *sasl; /* The loop's. */
    SpryDialogue *dialogue;
    GByteArray *heard, *said;
    GError *error;
} Step;

static void run_step(void *data) {
    Step *step = data;
    spry_dialogue_step(step->dialogue, (SpryBytes){ step->heard->data, step->heard->len }, step->said, &step->error);
}

static void free_step(void *data) {
    Step *step = data;
    spry_dialogue_free(step->dialogue);
    spry_secret_bytes_free(step->heard);
    spry_secret_bytes_free(step->said);
    g_clear_error(&step->error);
    g_free(step);
}

static void go_on(Sasl *sasl, const GByteArray *said) {
    const SpryDialogue *dialogue = sasl->frames.dialogue;
    if (!sasl->accounts && !sasl->has_said_start)
        say_start(sasl, dialogue->identity.mechanism);
    sasl->steps++;
    sasl->stage = LISTENING;
    if (!sasl->is_peer_done)
        say(sasl, dialogue->is_complete ? COMPLETE : OK, said->data, said->len);
    if (sasl->accounts ? dialogue->is_complete : sasl->is_peer_done)
        open_layer(sasl);
}

static void end_step(void *data) {
    Step *step = data;
    Sasl *sasl = step->sasl;
    sasl->errand = NULL;
    sasl->frames.dialogue = g_steal_pointer(&step->dialogue);
    if (step->error)
        fail(sasl, step->error, true);
    else
        go_on(sasl, step->said);
    free_step(step);
    spry_layer_wake(layer_of(sasl));
}

static void start_step(Sasl *sasl, SpryBytes heard) {
    static const SpryErrandType type = { run_step, end_step, free_step };
    if (sasl->steps == MOST_STEPS) {
        object(sasl, SPRY_ERROR_PROTOCOL, "it takes more than %d rounds", MOST_STEPS);
        return;
    }
    Step *step = g_new(Step, 1);
    *step = (Step){ sasl, g_steal_pointer(&sasl->frames.dialogue), g_byte_array_new(), g_byte_array_new(), NULL };
    g_byte_array_append(step->heard, heard.data, (guint)heard.len);
    sasl->stage = STEPPING;
    sasl->errand = spry_errand_start(sasl->pool, &type, step);
    if (!sasl->errand) {
        free_step(step);
        object(sasl, SPRY_ERROR_OVERLOADED, SPRY_TEXT_LOGINS_BUSY);
    }
}

/* Messages. */

static void hear_start(Sasl *sasl, SpryBytes payload) {
    g_autofree char *name = spry_secret_censor((const char *)payload.data, payload.len, NULL);
    SpryMechanism mechanism = spry_mechanism_named(name);
    if (spry_mechanism_is_sasl(mechanism) && spry_accounts_take(sasl->accounts, mechanism)) {
        sasl->frames.dialogue = spry_server_dialogue_new(sasl->accounts, mechanism);
        sasl->stage = LISTENING;
        return;
    }
    g_autofree char *known = spry_accounts_list_mechanisms(sasl->accounts);
    object(sasl, SPRY_ERROR_LOGIN, "the mechanism \"%s\" is not among the server's: %s", name, known);
}

static void hear_failure(Sasl *sasl, Status status, SpryBytes payload) {
    g_autofree char *words = spry_secret_censor((const char *)payload.data, payload.len, sasl->secret);
    g_autoptr(GError) error =
        g_error_new(SPRY_ERROR, status == BAD ? SPRY_ERROR_LOGIN : SPRY_ERROR_TRANSPORT, "the %s says: %s",
                    sasl->accounts ? "client" : "server", *words ? words : "no");
    fail(sasl, error, false);
}

static void hear(Sasl *sasl, Status status, SpryBytes payload) {
    bool is_start_due = sasl->accounts && sasl->stage == STARTING;
    sasl->is_peer_done = !sasl->accounts && status == COMPLETE;
    if (status == BAD || status == ERROR)
        hear_failure(sasl, status, payload);
    else if (is_start_due && status == START)
        hear_start(sasl, payload);
    else if (sasl->stage != LISTENING || status == START || (sasl->frames.dialogue->is_complete && status == OK))
        object(sasl, SPRY_ERROR_PROTOCOL, "a message of status %u is out of place", status);
    else if (sasl->frames.dialogue->is_complete)
        open_layer(sasl);
    else
        start_step(sasl, payload);
}

/* Says whether it has taken one. A peer may send its next message, or even calls, before it has the answer. That
 * waits for the step, unless it says why the input has ended. */
static bool take_message(Sasl *sasl, bool has_ended) {
    SpryBuffer *inbox = &sasl->frames.inbox;
    if (!inbox->len || !is_negotiating(sasl))
        return false;
    Status status = inbox->data[0];
    if (sasl->stage == STEPPING && !(has_ended && (status == BAD || status == ERROR))) {
        if (inbox->len > MOST_WAITING)
            object(sasl, SPRY_ERROR_PROTOCOL, "over %d bytes came before it had ended", MOST_WAITING);
        return false;
    }
    size_t len = inbox->len < HEADER_SIZE ? 0 : spry_sasl_length(inbox->data + 1);
    size_t most = status == START ? LONGEST_MECHANISM : LONGEST_PAYLOAD;
    if (status < START || status > COMPLETE)
        object(sasl, SPRY_ERROR_PROTOCOL, "the peer does not speak SASL");
    else if (len > most)
        object(sasl, SPRY_ERROR_PROTOCOL, "a message of %zu bytes is over the limit of %zu", len, most);
    if (!is_negotiating(sasl) || inbox->len < HEADER_SIZE + len)
        return false;
    hear(sasl, status, (SpryBytes){ inbox->data + HEADER_SIZE, len });
    explicit_bzero(inbox->data, HEADER_SIZE + len);
    spry_sasl_drop_from_inbox(&sasl->frames, HEADER_SIZE + len);
    return true;
}

/* Says whether the end of the input is a refusal. */
static bool take_hang_up(Sasl *sasl) {
    if (!sasl->owner || !sasl->owner->judge_hang_up(sasl->owner, sasl->steps > 0))
        return false;
    g_autoptr(GError) error =
        g_error_new_literal(SPRY_ERROR, SPRY_ERROR_LOGIN, "the server closes the connection when it gets the password");
    fail(sasl, error, false);
    return true;
}

/* False if the input has ended. */
static bool look_for_start(Sasl *sasl) {
    SpryLayer *layer = layer_of(sasl);
    uint8_t first;
    SpryRead read = spry_layer_read(layer->below, &first, sizeof first, true);
    if (read.len) {
        layer->state = first == START ? SPRY_LAYER_NEGOTIATING : SPRY_LAYER_UNUSED;
        sasl->stage = STARTING;
    }
    return !read.ended;
}

/* It reads on until the layer below is empty, since that would not announce the rest. */
static bool negotiate(SpryLayer *layer) {
    Sasl *sasl = (Sasl *)layer;
    if (sasl->stage == SILENT && !sasl->accounts) {
        sasl->stage = STARTING;
        sasl->owner->start(sasl->owner);
    }
    if (sasl->stage == SILENT && !look_for_start(sasl))
        return false;
    for (bool has_more = sasl->stage != SILENT; has_more;) {
        while (take_message(sasl, false)) {
        }
        size_t len = sasl->frames.inbox.len;
        if (is_negotiating(sasl) && !spry_sasl_fill_inbox(&sasl->frames, READ_SIZE))
            return take_message(sasl, true) || take_hang_up(sasl);
        has_more = sasl->frames.inbox.len > len;
    }
    return true;
}

/* The layer's life. */

static const SpryIdentity *identity_of(const SpryLayer *layer) {
    const SpryDialogue *dialogue = ((const SprySaslFrames *)layer)->dialogue;
    return dialogue && dialogue->is_complete ? &dialogue->identity : NULL;
}

static void free_sasl(SpryLayer *layer) {
    Sasl *sasl = (Sasl *)layer;
    g_autoptr(GError) error =
        sasl->owner ? g_error_new_literal(SPRY_ERROR, SPRY_ERROR_TRANSPORT, "the connection has closed") : NULL;
    tell_owner(sasl, error);
    spry_errand_cancel(sasl->errand);
    spry_dialogue_free(sasl->frames.dialogue);
    spry_buffer_clear(&sasl->frames.inbox);
    spry_buffer_clear(&sasl->frames.plain);
    g_free(sasl);
}

const SpryLayerType spry_sasl_layer_type = {
    .negotiation = "SASL login",
    .negotiate = negotiate,
    .read = spry_sasl_read,
    .has_input = spry_sasl_has_input,
    .write = spry_sasl_write,
    .free = free_sasl,
    .identity = identity_of,
    .has_partial = spry_sasl_has_partial,
};

static Sasl *new_sasl(SpryPool *pool, size_t max_message) {
    Sasl *sasl = g_new(Sasl, 1);
    *sasl = (Sasl){
        .frames = { .layer = { .type = &spry_sasl_layer_type, .state = SPRY_LAYER_NEGOTIATING },
                    .max_message = max_message },
        .pool = pool,
    };
    return sasl;
}

SpryLayer *spry_sasl_server_layer_new(const SpryAccounts *accounts, SpryPool *pool, size_t max_message) {
    Sasl *sasl = new_sasl(pool, max_message);
    sasl->accounts = accounts;
    return layer_of(sasl);
}

SpryLayer *spry_sasl_client_layer_new(SprySaslOwner *owner, size_t max_message) {
    Sasl *sasl = new_sasl(spry_client_login_pool(), max_message);
    sasl->owner = owner;
    return layer_of(sasl);
}

void spry_sasl_layer_announce(SpryLayer *layer, SpryMechanism mechanism) {
    say_start((Sasl *)layer, mechanism);
    spry_layer_wake(layer);
}

void spry_sasl_layer_begin(SpryLayer *layer, SpryDialogue *dialogue, const char *secret) {
    Sasl *sasl = (Sasl *)layer;
    sasl->frames.dialogue = dialogue;
    sasl->secret = secret;
    start_step(sasl, (SpryBytes){ 0 });
    spry_layer_wake(layer);
}

void spry_sasl_layer_give_up(SpryLayer *layer, const GError *error) {
    fail((Sasl *)layer, error, false);
    spry_layer_wake(layer);
}
