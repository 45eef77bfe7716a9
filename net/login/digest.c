/* The server speaks first, with a challenge that lists its levels of protection. A client's attempt to resume an
 * earlier login is neither made nor heard. */
#include "net/login/digest.h"

#include "base/options.h"

#ifdef SPRY_HAS_CYRUS

#include "net/login/library.h"
#include "net/login/names.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <sasl/sasl.h>
#include <sasl/saslplug.h>

/* clang-format off */
#define SYMBOLS(X) \
    X(sasl_auxprop_add_plugin) X(sasl_client_init) X(sasl_client_new) X(sasl_client_start) X(sasl_client_step) \
    X(sasl_decode) X(sasl_dispose) X(sasl_encode) X(sasl_errdetail) X(sasl_getprop) X(sasl_global_listmech) \
    X(sasl_server_init) X(sasl_server_new) X(sasl_server_start) X(sasl_server_step) X(sasl_set_mutex) X(sasl_setprop)
/* clang-format on */

#define MECHANISM "DIGEST-MD5"
#define PLUGIN "spry"
#define CALLBACK(id, function, data) ((sasl_callback_t){ id, (int (*)(void))(void (*)(void))(function), data })

enum {
    LARGEST_PIECE = 0xffffff,
    LENGTH_SIZE = 4,      /* The library's pieces begin with their length, which is the layer's business. */
    WEAKEST_CIPHER = 128, /* RC4. */
};

static struct { SYMBOLS(SPRY_SYMBOL_MEMBER) } cyrus;

typedef struct {
    SpryDialogue dialogue;
    sasl_conn_t *connection;
    sasl_callback_t callbacks[5];
    GStrv principal;      /* The service, and the host. */
    SpryProtection least; /* A client's is what it has asked for. */
    char *user;           /* A client's, as are the next two. */
    sasl_secret_t *password;
    bool has_begun;
    SpryAccounts accounts; /* A server's, as is the next. */
    GError *lookup_failure;
} Digest;

/* The library's start. */

static void *new_mutex(void) {
    pthread_mutex_t *mutex = g_new(pthread_mutex_t, 1);
    pthread_mutex_init(mutex, NULL);
    return mutex;
}

static int lock_mutex(void *mutex) {
    return pthread_mutex_lock(mutex) ? SASL_FAIL : SASL_OK;
}

static int unlock_mutex(void *mutex) {
    return pthread_mutex_unlock(mutex) ? SASL_FAIL : SASL_OK;
}

/* It would write to syslog. */
static int log_nothing(void *data G_GNUC_UNUSED, int level G_GNUC_UNUSED, const char *line G_GNUC_UNUSED) {
    return SASL_OK;
}

static _Thread_local Digest *stepping; /* A plugin has no other way to its caller. */

static int find_password(void *data G_GNUC_UNUSED, sasl_server_params_t *params, unsigned flags, const char *name,
                         unsigned len) {
    if (!stepping || flags & SASL_AUXPROP_AUTHZID)
        return stepping ? SASL_OK : SASL_NOUSER;
    g_autofree char *user = g_strndup(name, len);
    g_clear_error(&stepping->lookup_failure);
    g_autoptr(SprySecretText) password =
        spry_accounts_find_password(&stepping->accounts, user, &stepping->lookup_failure);
    return password ? params->utils->prop_set(params->propctx, SASL_AUX_PASSWORD, password, (int)strlen(password))
                    : SASL_NOUSER;
}

static int start_plugin(const sasl_utils_t *utils G_GNUC_UNUSED, int max_version G_GNUC_UNUSED, int *version,
                        sasl_auxprop_plug_t **plugin, const char *name G_GNUC_UNUSED) {
    static char own_name[] = PLUGIN;
    static sasl_auxprop_plug_t own = { .auxprop_lookup = find_password, .name = own_name };
    *version = SASL_AUXPROP_PLUG_VERSION;
    *plugin = &own;
    return SASL_OK;
}

static char *load_failure;

static void load(void) {
    static sasl_callback_t callbacks[2];
    callbacks[0] = CALLBACK(SASL_CB_LOG, log_nothing, NULL);
    load_failure = spry_library_load("libsasl2.so.2", (const char *[]){ SYMBOLS(SPRY_SYMBOL_NAME) NULL }, &cyrus);
    if (load_failure)
        return;
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* The drain at exit still needs the cipher. */
    cyrus.sasl_set_mutex(new_mutex, lock_mutex, unlock_mutex, g_free);
    if (cyrus.sasl_client_init(callbacks) != SASL_OK || cyrus.sasl_server_init(callbacks, PLUGIN) != SASL_OK
        || cyrus.sasl_auxprop_add_plugin(PLUGIN, start_plugin) != SASL_OK)
        load_failure = g_strdup("the library does not start");
    else if (!cyrus.sasl_global_listmech() || !g_strv_contains(cyrus.sasl_global_listmech(), MECHANISM))
        load_failure = g_strdup("the module is not installed");
}

bool spry_digest_load(GError **error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_failure
           || spry_bad_option(error, "DIGEST-MD5 needs Cyrus SASL and its module (Debian's libsasl2-modules): %s",
                              load_failure);
}

/* Both sides. */

/* The library measures protection in bits of key, with 1 for signing alone. */
static int allow(const Digest *digest, SpryProtection least, SpryProtection most) {
    static const sasl_ssf_t fewest_bits[] = {
        [SPRY_PROTECTION_AUTH_INT] = 1, [SPRY_PROTECTION_AUTH_CONF] = WEAKEST_CIPHER
    };
    sasl_security_properties_t properties = {
        .min_ssf = fewest_bits[least],
        .max_ssf = most == SPRY_PROTECTION_AUTH_CONF ? UINT8_MAX : fewest_bits[most],
        .maxbufsize = LARGEST_PIECE,
    };
    return cyrus.sasl_setprop(digest->connection, SASL_SEC_PROPS, &properties);
}

static unsigned number_of(const Digest *digest, int property) {
    const void *value = NULL;
    return cyrus.sasl_getprop(digest->connection, property, &value) == SASL_OK && value ? *(const unsigned *)value : 0;
}

static bool conclude(Digest *digest, int status, SpryStr token, GByteArray *said, GError **error) {
    SpryDialogue *dialogue = &digest->dialogue;
    if (status != SASL_OK && status != SASL_CONTINUE) {
        const char *detail = digest->connection ? cyrus.sasl_errdetail(digest->connection) : "the library has failed";
        g_autofree char *why = spry_secret_censor(detail, strlen(detail), NULL);
        return spry_refuse_login(error, "%s", why);
    }
    g_byte_array_append(said, (const uint8_t *)token.data, (guint)token.len);
    if (status == SASL_CONTINUE)
        return true;
    unsigned bits = number_of(digest, SASL_SSF);
    dialogue->identity.protection = bits >= WEAKEST_CIPHER ? SPRY_PROTECTION_AUTH_CONF
                                    : bits                 ? SPRY_PROTECTION_AUTH_INT
                                                           : SPRY_PROTECTION_AUTH;
    dialogue->max_piece = number_of(digest, SASL_MAXOUTBUF);
    dialogue->is_complete =
        dialogue->identity.protection >= digest->least
        && (!bits || (dialogue->max_piece >= SPRY_SMALLEST_PIECE && dialogue->max_piece <= LARGEST_PIECE));
    return dialogue->is_complete || spry_refuse_login(error, "the terms of protection are not sound");
}

static bool wrap(SpryDialogue *dialogue, SpryBytes plain, SpryBuffer *out) {
    const char *piece;
    unsigned len;
    return cyrus.sasl_encode(((Digest *)dialogue)->connection, (const char *)plain.data, (unsigned)plain.len, &piece,
                             &len)
               == SASL_OK
           && spry_buffer_append(out, piece + LENGTH_SIZE, len - LENGTH_SIZE);
}

static bool unwrap(SpryDialogue *dialogue, SpryBytes wrapped, SpryBuffer *out) {
    sasl_conn_t *connection = ((Digest *)dialogue)->connection;
    uint32_t length = GUINT32_TO_BE((uint32_t)wrapped.len);
    const char *plain;
    unsigned len;
    return cyrus.sasl_decode(connection, (const char *)&length, sizeof length, &plain, &len) == SASL_OK
           && cyrus.sasl_decode(connection, (const char *)wrapped.data, (unsigned)wrapped.len, &plain, &len) == SASL_OK
           && spry_buffer_append(out, plain, len);
}

static void free_digest(SpryDialogue *dialogue) {
    Digest *digest = (Digest *)dialogue;
    cyrus.sasl_dispose(&digest->connection);
    if (digest->password)
        explicit_bzero(digest->password, sizeof *digest->password + digest->password->len);
    g_free(digest->password);
    g_free(digest->user);
    g_strfreev(digest->principal);
    g_clear_error(&digest->lookup_failure);
    g_free(digest);
}

static Digest *new_digest(const SpryDialogueType *type, const char *principal, const char *host, SpryProtection least) {
    g_autoptr(GString) name = g_string_new_len(principal, (gssize)strcspn(principal, "@"));
    if (!strchr(name->str, '/'))
        g_string_append(name, "/_HOST");
    g_string_replace(name, "_HOST", host, 1);
    Digest *digest = g_new(Digest, 1);
    *digest = (Digest){
        .dialogue = { type, .identity.mechanism = SPRY_MECHANISM_DIGEST_MD5 },
        .callbacks = { CALLBACK(SASL_CB_LOG, log_nothing, NULL) },
        .principal = g_strsplit(name->str, "/", 2),
        .least = least,
    };
    return digest;
}

/* The client. */

static int give_user(void *digest, int id, const char **text, unsigned *len) {
    *text = id == SASL_CB_AUTHNAME ? ((Digest *)digest)->user : "";
    if (len)
        *len = (unsigned)strlen(*text);
    return SASL_OK;
}

static int give_password(sasl_conn_t *connection G_GNUC_UNUSED, void *digest, int id G_GNUC_UNUSED,
                         sasl_secret_t **secret) {
    *secret = ((Digest *)digest)->password;
    return SASL_OK;
}

/* The library would take the strongest, and can only be told bounds. */
static unsigned read_offer(SpryBytes challenge) {
    g_autofree char *text = g_strndup(challenge.len ? (const char *)challenge.data : "", challenge.len);
    g_auto(GStrv) parts =
        g_regex_split_simple("(?:^|,)\\s*qop\\s*=\\s*(\"[^\"]*\"|[^,]*)", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    g_auto(GStrv) names = g_strsplit_set(g_strv_length(parts) > 1 ? parts[1] : "auth", "\", \t", -1);
    unsigned offered = 0;
    for (char **name = names; *name; name++)
        offered |= spry_protection_bit(spry_protection_named(*name));
    return offered;
}

static bool step_client(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error) {
    Digest *digest = (Digest *)dialogue;
    if (!digest->has_begun)
        return digest->has_begun = true;
    int status = SASL_OK;
    if (!digest->connection) {
        digest->least = spry_protection_choose(digest->least, read_offer(heard), error);
        if (!digest->least)
            return false;
        status = cyrus.sasl_client_new(digest->principal[0], digest->principal[1], NULL, NULL, digest->callbacks,
                                       SASL_SUCCESS_DATA, &digest->connection);
        if (status == SASL_OK && (status = allow(digest, digest->least, digest->least)) == SASL_OK)
            status = cyrus.sasl_client_start(digest->connection, MECHANISM, NULL, NULL, NULL, NULL);
    }
    const char *token = NULL;
    unsigned len = 0;
    if (status >= SASL_OK)
        status = cyrus.sasl_client_step(digest->connection, heard.len ? (const char *)heard.data : "",
                                        (unsigned)heard.len, NULL, &token, &len);
    return conclude(digest, status, (SpryStr){ token, len }, said, error);
}

SpryDialogue *spry_digest_client_new(const SpryLoginOptions *options, const char *password, const char *host) {
    static const SpryDialogueType type = { step_client, wrap, unwrap, free_digest };
    Digest *digest = new_digest(&type, options->principal, host, options->protection);
    size_t len = strlen(password);
    digest->user = g_strdup(options->user);
    digest->password = g_malloc0(sizeof *digest->password + len);
    digest->password->len = len;
    memcpy((char *)digest->password + offsetof(sasl_secret_t, data), password, len + 1);
    digest->callbacks[1] = CALLBACK(SASL_CB_AUTHNAME, give_user, digest);
    digest->callbacks[2] = CALLBACK(SASL_CB_USER, give_user, digest);
    digest->callbacks[3] = CALLBACK(SASL_CB_PASS, give_password, digest);
    return &digest->dialogue;
}

/* The server. */

static int give_option(void *data G_GNUC_UNUSED, const char *plugin G_GNUC_UNUSED, const char *name, const char **value,
                       unsigned *len) {
    if (!g_str_equal(name, "auxprop_plugin"))
        return SASL_FAIL;
    *value = PLUGIN;
    if (len)
        *len = strlen(PLUGIN);
    return SASL_OK;
}

/* The library offers ciphers of 40 and 56 bits too, and Java would pick 3DES, which the library cannot start with
 * OpenSSL 3. Nothing is computed from that list. */
static char *narrow_ciphers(const char *challenge, unsigned len) {
    g_autoptr(GRegex) list = g_regex_new("\\bcipher=\"[^\"]*\"", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(list, challenge, len, 0, "cipher=\"rc4\"", 0, NULL);
}

/* The library's own words would tell a wrong password from an unknown user. */
static bool step_server(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error) {
    Digest *digest = (Digest *)dialogue;
    const char *token = NULL;
    unsigned len = 0;
    int status;
    stepping = digest;
    if (digest->connection)
        status = cyrus.sasl_server_step(digest->connection, heard.len ? (const char *)heard.data : "",
                                        (unsigned)heard.len, &token, &len);
    else if ((status = cyrus.sasl_server_new(digest->principal[0], digest->principal[1], NULL, NULL, NULL,
                                             digest->callbacks, SASL_SUCCESS_DATA, &digest->connection))
                 == SASL_OK
             && (status = allow(digest, digest->least, SPRY_PROTECTION_AUTH_CONF)) == SASL_OK)
        status = cyrus.sasl_server_start(digest->connection, MECHANISM, NULL, 0, &token, &len);
    stepping = NULL;
    if (digest->lookup_failure) {
        g_propagate_error(error, g_steal_pointer(&digest->lookup_failure));
        return false;
    }
    if (status == SASL_BADAUTH)
        return spry_refuse_login(error, SPRY_TEXT_NOT_VALID);
    const void *user = NULL;
    if (status == SASL_OK && (status = cyrus.sasl_getprop(digest->connection, SASL_AUTHUSER, &user)) == SASL_OK)
        dialogue->identity.user = g_strdup(user);
    g_autofree char *challenge = status == SASL_CONTINUE && len ? narrow_ciphers(token, len) : NULL;
    return conclude(digest, status, challenge ? spry_str(challenge) : (SpryStr){ token, len }, said, error);
}

SpryDialogue *spry_digest_server_new(const SpryAccounts *accounts) {
    static const SpryDialogueType type = { step_server, wrap, unwrap, free_digest };
    Digest *digest = new_digest(&type, SPRY_HADOOP_PRINCIPAL, "", accounts->least);
    digest->accounts = *accounts;
    digest->callbacks[1] = CALLBACK(SASL_CB_GETOPT, give_option, NULL);
    return &digest->dialogue;
}

#else

bool spry_digest_load(GError **error) {
    return spry_bad_option(
        error,
        "this spry was built without DIGEST-MD5; build it with the headers of Cyrus SASL (Debian's libsasl2-dev)");
}

SpryDialogue *spry_digest_client_new(const SpryLoginOptions *options G_GNUC_UNUSED, const char *password G_GNUC_UNUSED,
                                     const char *host G_GNUC_UNUSED) {
    g_return_val_if_reached(NULL);
}

SpryDialogue *spry_digest_server_new(const SpryAccounts *accounts G_GNUC_UNUSED) {
    g_return_val_if_reached(NULL);
}

#endif
