/* A login first makes a security context. In SASL the server then offers its levels of protection and the client picks
 * one, each in a signed message of a byte of flags and three of the largest piece that it takes. */
#include "net/login/kerberos.h"

#include "base/options.h"

#ifdef SPRY_HAS_GSSAPI

#include "base/log.h"
#include "net/login/library.h"
#include "net/login/names.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>
#include <pthread.h>

/* clang-format off */
#define SYMBOLS(X) \
    X(gss_accept_sec_context) X(gss_acquire_cred_from) X(gss_delete_sec_context) X(gss_display_name) \
    X(gss_display_status) X(gss_import_name) X(gss_init_sec_context) X(gss_release_buffer) X(gss_release_cred) \
    X(gss_release_name) X(gss_set_neg_mechs) X(gss_unwrap) X(gss_wrap) X(gss_wrap_size_limit) X(gss_mech_krb5) \
    X(gss_mech_set_krb5) X(GSS_C_NT_HOSTBASED_SERVICE) X(GSS_KRB5_NT_PRINCIPAL_NAME)
/* clang-format on */

#define IGNORED (&(OM_uint32){ 0 })

enum {
    TERMS_SIZE = 4,
    LARGEST_PIECE = 0xffffff,
};

static struct { SYMBOLS(SPRY_SYMBOL_MEMBER) } gss;
static char *load_failure;

static gss_OID_desc spnego = { 6, (void *)"\x2b\x06\x01\x05\x05\x02" };

static void load(void) {
    load_failure = spry_library_load("libgssapi_krb5.so.2", (const char *[]){ SYMBOLS(SPRY_SYMBOL_NAME) NULL }, &gss);
}

bool spry_kerberos_load(GError **error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_failure
           || spry_bad_option(error, "Kerberos needs MIT's GSSAPI library (Debian's libgssapi-krb5-2): %s",
                              load_failure);
}

typedef enum {
    MAKING_CONTEXT,
    OFFER_IS_DUE, /* The server's last token has yet to be acknowledged. */
    AWAITING_TERMS,
} Stage;

typedef struct {
    SpryDialogue dialogue;
    Stage stage;
    gss_ctx_id_t context;
    gss_cred_id_t own;
    SpryCredentials *credentials; /* A client's, as are the next two. */
    char *host;
    gss_name_t server;
    SpryAccounts accounts; /* A server's. */
} Kerberos;

static bool is_sasl(const Kerberos *kerberos) {
    return kerberos->dialogue.identity.mechanism == SPRY_MECHANISM_GSSAPI;
}

static gss_buffer_desc buffer_of(SpryBytes bytes) {
    return (gss_buffer_desc){ bytes.len, (void *)bytes.data };
}

static void say(GByteArray *said, gss_buffer_t token) {
    g_byte_array_append(said, token->value, (guint)token->length);
    gss.gss_release_buffer(IGNORED, token);
}

/* Says whether `major` is no error. The minor status has the more useful words. */
static bool succeeded(OM_uint32 major, const OM_uint32 *minor, const char *what, GError **error) {
    if (!GSS_ERROR(major))
        return true;
    gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
    bool is_specific = *minor && GSS_ROUTINE_ERROR(major) != GSS_S_DEFECTIVE_TOKEN;
    gss.gss_display_status(IGNORED, is_specific ? *minor : major, is_specific ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                           GSS_C_NO_OID, IGNORED, &text);
    g_autofree char *why = spry_secret_censor(text.length ? text.value : "", text.length, NULL);
    gss.gss_release_buffer(IGNORED, &text);
    bool is_passing = *minor == (OM_uint32)KRB5_KDC_UNREACH || *minor == (OM_uint32)KRB5_REALM_CANT_RESOLVE;
    g_set_error(error, SPRY_ERROR, is_passing ? SPRY_ERROR_TRANSPORT : SPRY_ERROR_LOGIN, "%s: %s", what, why);
    return false;
}

/* Names and keys. */

static bool import(const char *text, bool is_service, gss_name_t *name, GError **error) {
    OM_uint32 minor;
    return succeeded(gss.gss_import_name(&minor, &(gss_buffer_desc){ strlen(text), (void *)text },
                                         is_service ? *gss.GSS_C_NT_HOSTBASED_SERVICE : *gss.GSS_KRB5_NT_PRINCIPAL_NAME,
                                         name),
                     &minor, "cannot read the principal", error);
}

/* For a bare service the library finds the realm, and with no `host` takes that service of any host. */
static bool import_server(const char *principal, const char *host, gss_name_t *name, GError **error) {
    bool is_service = !strpbrk(principal, "/@");
    g_autofree char *folded = g_ascii_strdown(host ? host : g_get_host_name(), -1);
    g_autoptr(GString) text = g_string_new(principal);
    g_string_replace(text, "_HOST", folded, 1);
    if (is_service && host)
        g_string_append_printf(text, "@%s", folded);
    return import(text->str, is_service, name, error);
}

/* Takes `name`. Negotiate could settle on any mechanism that is installed, and is held to Kerberos. */
static bool acquire(Kerberos *kerberos, gss_name_t name, gss_key_value_set_desc store, GError **error) {
    OM_uint32 minor;
    bool is_client = kerberos->credentials;
    gss_OID_set_desc mechanisms = { 2, (gss_OID_desc[]){ **gss.gss_mech_krb5, spnego } };
    mechanisms.count -= is_sasl(kerberos);
    /* Through SPNEGO the reason for a failure is lost, so Kerberos is asked alone first. */
    OM_uint32 major = GSS_S_COMPLETE;
    for (size_t count = 1; count <= mechanisms.count && !GSS_ERROR(major); count++) {
        gss.gss_release_cred(IGNORED, &kerberos->own);
        major = gss.gss_acquire_cred_from(
            &minor, name, GSS_C_INDEFINITE, &(gss_OID_set_desc){ count, mechanisms.elements },
            is_client ? GSS_C_INITIATE : GSS_C_ACCEPT, store.count ? &store : NULL, &kerberos->own, NULL, NULL);
    }
    if (!GSS_ERROR(major) && !is_sasl(kerberos))
        major = gss.gss_set_neg_mechs(&minor, kerberos->own, *gss.gss_mech_set_krb5);
    gss.gss_release_name(IGNORED, &name);
    return succeeded(major, &minor,
                     !is_client    ? "the server has no Kerberos key"
                     : store.count ? "cannot get a ticket with the keytab"
                                   : "there is no Kerberos ticket (run kinit, or name a keytab)",
                     error);
}

/* The library renews the tickets of a keytab. They stay in a cache that the clients of that keytab and user share. */
static bool prepare_client(Kerberos *kerberos, GError **error) {
    const SpryLoginOptions *options = &kerberos->credentials->options;
    g_autofree char *cache =
        g_strconcat("MEMORY:spry:", options->keytab ? options->keytab : "", ":", options->user, NULL);
    gss_key_value_element_desc places[] = { { "client_keytab", options->keytab }, { "ccache", cache } };
    gss_name_t user = GSS_C_NO_NAME;
    return import_server(options->principal, kerberos->host, &kerberos->server, error)
           && (!options->user || import(options->user, false, &user, error))
           && acquire(kerberos, user, (gss_key_value_set_desc){ options->keytab ? 2 : 0, places }, error);
}

static bool prepare_server(Kerberos *kerberos, GError **error) {
    const SpryAccounts *accounts = &kerberos->accounts;
    gss_key_value_element_desc place = { "keytab", accounts->keytab };
    gss_name_t name = GSS_C_NO_NAME;
    return (!accounts->principal || import_server(accounts->principal, NULL, &name, error))
           && acquire(kerberos, name, (gss_key_value_set_desc){ accounts->keytab ? 1 : 0, &place }, error);
}

/* Protection. */

static bool keep(gss_buffer_t result, bool is_sound, SpryBuffer *out) {
    bool is_kept = is_sound && spry_buffer_append(out, result->value, result->length);
    gss.gss_release_buffer(IGNORED, result);
    return is_kept;
}

static bool wrap(SpryDialogue *dialogue, SpryBytes plain, SpryBuffer *out) {
    int encrypts = dialogue->is_complete && dialogue->identity.protection == SPRY_PROTECTION_AUTH_CONF,
        is_encrypted = 0;
    gss_buffer_desc in = buffer_of(plain), wrapped = GSS_C_EMPTY_BUFFER;
    OM_uint32 major = gss.gss_wrap(IGNORED, ((Kerberos *)dialogue)->context, encrypts, GSS_C_QOP_DEFAULT, &in,
                                   &is_encrypted, &wrapped);
    return keep(&wrapped, major == GSS_S_COMPLETE && is_encrypted >= encrypts, out);
}

/* A piece that is repeated or out of order is no error to the library, but has another status. */
static bool unwrap(SpryDialogue *dialogue, SpryBytes wrapped, SpryBuffer *out) {
    int encrypts = dialogue->is_complete && dialogue->identity.protection == SPRY_PROTECTION_AUTH_CONF,
        is_encrypted = 0;
    gss_buffer_desc in = buffer_of(wrapped), plain = GSS_C_EMPTY_BUFFER;
    OM_uint32 major = gss.gss_unwrap(IGNORED, ((Kerberos *)dialogue)->context, &in, &plain, &is_encrypted, NULL);
    return keep(&plain, major == GSS_S_COMPLETE && is_encrypted >= encrypts, out);
}

/* The terms. */

typedef struct {
    unsigned levels; /* A spry_protection_bit for each. */
    uint32_t largest_piece;
} Terms;

static bool say_terms(Kerberos *kerberos, unsigned levels, GByteArray *said, GError **error) {
    bool wraps = levels != spry_protection_bit(SPRY_PROTECTION_AUTH);
    uint32_t word = GUINT32_TO_BE(levels << 24 | (wraps ? LARGEST_PIECE : 0));
    g_auto(SpryBuffer) token = { 0 };
    if (!wrap(&kerberos->dialogue, (SpryBytes){ (const uint8_t *)&word, sizeof word }, &token))
        return spry_refuse_login(error, "cannot sign the terms of protection");
    g_byte_array_append(said, token.data, (guint)token.len);
    return true;
}

/* A client may go on to name the user that it acts as. */
static bool hear_terms(Kerberos *kerberos, SpryBytes heard, Terms *terms, GError **error) {
    g_auto(SpryBuffer) plain = { 0 };
    if (!unwrap(&kerberos->dialogue, heard, &plain) || plain.len < TERMS_SIZE)
        return spry_refuse_login(error, "the terms of protection are not sound");
    *terms = (Terms){ plain.data[0], (uint32_t)(plain.data[1] << 16 | plain.data[2] << 8 | plain.data[3]) };
    const char *user = kerberos->dialogue.identity.user;
    SpryStr role = { (const char *)plain.data + TERMS_SIZE, plain.len - TERMS_SIZE };
    return !user || !role.len || spry_str_equal(role, spry_str(user))
           || spry_str_equal(role, (SpryStr){ user, strcspn(user, "@") })
           || spry_refuse_login(error, SPRY_TEXT_NO_ACTING);
}

static bool agree(Kerberos *kerberos, SpryProtection protection, uint32_t largest_piece, GError **error) {
    OM_uint32 max_piece = 0;
    if (protection != SPRY_PROTECTION_AUTH) {
        gss.gss_wrap_size_limit(IGNORED, kerberos->context, protection == SPRY_PROTECTION_AUTH_CONF, GSS_C_QOP_DEFAULT,
                                largest_piece, &max_piece);
        if (max_piece < SPRY_SMALLEST_PIECE)
            return spry_refuse_login(error, "the peer takes pieces of only %u bytes", largest_piece);
    }
    kerberos->dialogue.max_piece = max_piece;
    kerberos->dialogue.identity.protection = protection;
    kerberos->dialogue.is_complete = true;
    return true;
}

/* The two sides. */

static bool step_client(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error) {
    Kerberos *kerberos = (Kerberos *)dialogue;
    if (kerberos->stage == AWAITING_TERMS) {
        Terms offer = { 0 };
        SpryProtection choice;
        return hear_terms(kerberos, heard, &offer, error)
               && (choice = spry_protection_choose(kerberos->credentials->options.protection, offer.levels, error))
               && say_terms(kerberos, spry_protection_bit(choice), said, error)
               && agree(kerberos, choice, offer.largest_piece, error);
    }
    if (!kerberos->own && !prepare_client(kerberos, error))
        return false;
    OM_uint32 minor,
        wanted = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_REPLAY_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    gss_buffer_desc in = buffer_of(heard), token = GSS_C_EMPTY_BUFFER;
    OM_uint32 major = gss.gss_init_sec_context(&minor, kerberos->own, &kerberos->context, kerberos->server,
                                               is_sasl(kerberos) ? *gss.gss_mech_krb5 : &spnego, wanted, 0,
                                               GSS_C_NO_CHANNEL_BINDINGS, &in, NULL, &token, NULL, NULL);
    say(said, &token);
    if (major == GSS_S_COMPLETE)
        kerberos->stage = AWAITING_TERMS;
    if (major == GSS_S_COMPLETE && !is_sasl(kerberos))
        return agree(kerberos, SPRY_PROTECTION_AUTH, 0, error);
    return succeeded(major, &minor,
                     heard.len ? "the server has not proved who it is" : "cannot get a ticket for the server", error);
}

static bool accept_token(Kerberos *kerberos, SpryBytes heard, GByteArray *said, GError **error) {
    static SpryLogLimit limit;
    g_autoptr(GError) failure = NULL;
    if (!kerberos->own && !prepare_server(kerberos, &failure)) {
        spry_warn_limited(&limit, "no login can be checked: %s", failure->message);
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the server cannot read its keytab");
        return false;
    }
    OM_uint32 minor, flags = 0;
    gss_buffer_desc in = buffer_of(heard), token = GSS_C_EMPTY_BUFFER, name = GSS_C_EMPTY_BUFFER;
    gss_name_t client = GSS_C_NO_NAME;
    OM_uint32 major = gss.gss_accept_sec_context(&minor, &kerberos->context, kerberos->own, &in,
                                                 GSS_C_NO_CHANNEL_BINDINGS, &client, NULL, &token, &flags, NULL, NULL);
    say(said, &token);
    if (major == GSS_S_COMPLETE)
        gss.gss_display_name(IGNORED, client, &name, NULL);
    g_autofree char *user = g_strndup(name.length ? name.value : "", name.length);
    gss.gss_release_buffer(IGNORED, &name);
    gss.gss_release_name(IGNORED, &client);
    if (major != GSS_S_COMPLETE)
        return succeeded(major, &minor, "the ticket is not valid", error);
    if (flags & GSS_C_ANON_FLAG || g_str_has_prefix(user, "WELLKNOWN/ANONYMOUS@") || !spry_is_user_name(user))
        return spry_refuse_login(error, "the ticket names no user");
    kerberos->dialogue.identity.user = g_steal_pointer(&user);
    kerberos->stage = OFFER_IS_DUE;
    return true;
}

static bool step_server(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said, GError **error) {
    Kerberos *kerberos = (Kerberos *)dialogue;
    unsigned offered = spry_protections_from(kerberos->accounts.least);
    if (kerberos->stage == AWAITING_TERMS) {
        Terms choice = { 0 };
        if (!hear_terms(kerberos, heard, &choice, error))
            return false;
        for (SpryProtection level = SPRY_PROTECTION_AUTH; level <= SPRY_PROTECTION_AUTH_CONF; level++)
            if (choice.levels == (spry_protection_bit(level) & offered) && choice.levels)
                return agree(kerberos, level, choice.largest_piece, error);
        return spry_refuse_login(error, "the client chose a protection that was not offered");
    }
    if (kerberos->stage == MAKING_CONTEXT && !accept_token(kerberos, heard, said, error))
        return false;
    if (kerberos->stage == OFFER_IS_DUE && !is_sasl(kerberos))
        return agree(kerberos, SPRY_PROTECTION_AUTH, 0, error);
    if (kerberos->stage == MAKING_CONTEXT || said->len)
        return true;
    kerberos->stage = AWAITING_TERMS;
    return say_terms(kerberos, offered, said, error);
}

static void free_kerberos(SpryDialogue *dialogue) {
    Kerberos *kerberos = (Kerberos *)dialogue;
    gss.gss_delete_sec_context(IGNORED, &kerberos->context, GSS_C_NO_BUFFER);
    gss.gss_release_cred(IGNORED, &kerberos->own);
    gss.gss_release_name(IGNORED, &kerberos->server);
    spry_credentials_unref(kerberos->credentials);
    g_free(kerberos->host);
    g_free(kerberos);
}

SpryDialogue *spry_kerberos_client_new(SpryCredentials *credentials, const char *host) {
    static const SpryDialogueType type = { step_client, wrap, unwrap, free_kerberos };
    Kerberos *kerberos = g_new(Kerberos, 1);
    *kerberos = (Kerberos){
        .dialogue = { .type = &type, .identity.mechanism = credentials->options.mechanism },
        .credentials = spry_credentials_ref(credentials),
        .host = g_strdup(host),
    };
    return &kerberos->dialogue;
}

SpryDialogue *spry_kerberos_server_new(const SpryAccounts *accounts, SpryMechanism mechanism) {
    static const SpryDialogueType type = { step_server, wrap, unwrap, free_kerberos };
    Kerberos *kerberos = g_new(Kerberos, 1);
    *kerberos = (Kerberos){ .dialogue = { .type = &type, .identity.mechanism = mechanism }, .accounts = *accounts };
    return &kerberos->dialogue;
}

bool spry_kerberos_check_keytab(const SpryAccounts *accounts, GError **error) {
    Kerberos kerberos = { .dialogue.identity.mechanism = SPRY_MECHANISM_GSSAPI, .accounts = *accounts };
    bool has_key = prepare_server(&kerberos, error);
    gss.gss_release_cred(IGNORED, &kerberos.own);
    return has_key;
}

#else

bool spry_kerberos_load(GError **error) {
    return spry_bad_option(
        error, "this spry was built without Kerberos; build it with MIT's GSSAPI headers (Debian's libkrb5-dev)");
}

bool spry_kerberos_check_keytab(const SpryAccounts *accounts G_GNUC_UNUSED, GError **error) {
    return spry_kerberos_load(error);
}

SpryDialogue *spry_kerberos_client_new(SpryCredentials *credentials G_GNUC_UNUSED, const char *host G_GNUC_UNUSED) {
    g_return_val_if_reached(NULL);
}

SpryDialogue *spry_kerberos_server_new(const SpryAccounts *accounts G_GNUC_UNUSED,
                                       SpryMechanism mechanism G_GNUC_UNUSED) {
    g_return_val_if_reached(NULL);
}

#endif
