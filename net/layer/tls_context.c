#include "net/layer/tls_context.h"

#include "base/options.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdatomic.h>

/* The first error in OpenSSL's queue is the cause, and the rest are its callers. */
static const char *take_reason(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "OpenSSL gave no reason";
}

/* OpenSSL's words for the commonest mistakes help nobody. */
static const char *take_file_reason(void) {
    unsigned long code = ERR_peek_error();
    int library = ERR_GET_LIB(code), reason = ERR_GET_REASON(code);
    const char *text = take_reason();
    if ((library == ERR_LIB_PEM && reason == PEM_R_NO_START_LINE)
        || (library == ERR_LIB_OSSL_DECODER && reason == ERR_R_UNSUPPORTED))
        return "it holds none in PEM";
    return library == ERR_LIB_PEM && reason == PEM_R_BAD_PASSWORD_READ ? "it is encrypted" : text;
}

static bool check(int status, const char *what, const char *path, GError **error) {
    return status == 1 || spry_bad_option(error, "cannot use %s as the TLS %s: %s", path, what, take_file_reason());
}

static bool load_identity(SSL_CTX *context, const SpryTlsFiles *files, GError **error) {
    const char *key = files->key ? files->key : files->cert;
    return check(SSL_CTX_use_certificate_chain_file(context, files->cert), "certificate", files->cert, error)
           && check(SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM), "key", key, error)
           && check(SSL_CTX_check_private_key(context), "key", key, error);
}

/* Or OpenSSL would prompt on the terminal. */
static int refuse_password(char *into G_GNUC_UNUSED, int room G_GNUC_UNUSED, int writes G_GNUC_UNUSED,
                           void *data G_GNUC_UNUSED) {
    ERR_clear_error();
    ERR_raise(ERR_LIB_PEM, PEM_R_BAD_PASSWORD_READ);
    return -1;
}

/* Messages show their own ends, so a close without TLS's goodbye can cut nothing off unseen. */
static SSL_CTX *new_context(const SSL_METHOD *method, const SpryTlsFiles *files, GError **error) {
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL); /* The drain at exit still needs it. */
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(method);
    if (!check(context != NULL, "library", "OpenSSL", error))
        return NULL;
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY); /* Or records with no data could keep one read going for ever. */
    SSL_CTX_set_default_passwd_cb(context, refuse_password);
    if (files->ca) /* What the file holds is trusted, root or not. */
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if ((files->cert && !load_identity(context, files, error))
        || (files->ca && !check(SSL_CTX_load_verify_file(context, files->ca), "CA", files->ca, error)))
        return NULL;
    return g_steal_pointer(&context);
}

static bool has_expired(const X509 *certificate) {
    return certificate && X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0;
}

/* Resuming checks no certificate and earns a fresh ticket, so a session could outlive its certificate for ever. */
static bool may_resume(SSL_SESSION *ticket) {
    return ticket && !has_expired(SSL_SESSION_get0_peer(ticket));
}

static SSL_TICKET_RETURN judge_ticket(SSL *session G_GNUC_UNUSED, SSL_SESSION *ticket, const uint8_t *key G_GNUC_UNUSED,
                                      size_t key_len G_GNUC_UNUSED, SSL_TICKET_STATUS status,
                                      void *data G_GNUC_UNUSED) {
    if ((status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) || !may_resume(ticket))
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    return SSL_TICKET_RETURN_USE_RENEW;
}

/* Sessions live in the clients' tickets alone, and take no memory here. */
SSL_CTX *spry_tls_server_context(const SpryTlsFiles *files, GError **error) {
    SSL_CTX *context = new_context(TLS_server_method(), files, error);
    if (!context)
        return NULL;
    SSL_CTX_set_session_id_context(context, (const uint8_t *)"spry", 4);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_ticket_cb(context, NULL, judge_ticket, NULL);
    if (files->ca) {
        SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(files->ca));
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    }
    return context;
}

static int keep_ticket(SSL *session, SSL_SESSION *ticket) {
    SSL_SESSION **kept = SSL_get_app_data(session);
    SSL_SESSION_free(*kept);
    *kept = ticket;
    return 1;
}

/* OpenSSL falls back on the CN whenever there is no DNS name. Here any alternative name rules the CN out. */
static int verify_server(X509_STORE_CTX *chain, void *data G_GNUC_UNUSED) {
    bool has_alternatives = X509_get_ext_by_NID(X509_STORE_CTX_get0_cert(chain), NID_subject_alt_name, -1) >= 0;
    X509_VERIFY_PARAM_set_hostflags(X509_STORE_CTX_get0_param(chain),
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS
                                        | (has_alternatives ? X509_CHECK_FLAG_NEVER_CHECK_SUBJECT : 0));
    return X509_verify_cert(chain);
}

/* A resumed session keeps the identity and the trust of the context that began it. So each context has a number, which
 * OpenSSL copies into its tickets. */
static void number_context(SSL_CTX *context) {
    static atomic_size_t count;
    size_t number = ++count;
    SSL_CTX_set_app_data(context, GSIZE_TO_POINTER(number));
    SSL_CTX_set_session_id_context(context, (const uint8_t *)&number, sizeof number);
}

static bool is_ticket_of(const SSL_CTX *context, const SSL_SESSION *ticket) {
    size_t number = GPOINTER_TO_SIZE(SSL_CTX_get_app_data(context));
    return memcmp(SSL_SESSION_get0_id_context(ticket, NULL), &number, sizeof number) == 0;
}

static SSL_CTX *client_context(const SpryTlsFiles *files, bool verifies, GError **error) {
    SSL_CTX *context = new_context(TLS_client_method(), files, error);
    if (!context)
        return NULL;
    if (verifies && !files->ca)
        SSL_CTX_set_default_verify_paths(context);
    SSL_CTX_set_verify(context, verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    SSL_CTX_set_cert_verify_callback(context, verify_server, NULL);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
    SSL_CTX_sess_set_new_cb(context, keep_ticket);
    number_context(context);
    return context;
}

SSL_CTX *spry_tls_client_context(const SpryTlsFiles *files, GError **error) {
    return client_context(files, true, error);
}

SSL_CTX *spry_tls_insecure_context(const SpryTlsFiles *files, GError **error) {
    return client_context(files, false, error);
}

bool spry_tls_has_expired(const SSL_CTX *context) {
    return has_expired(SSL_CTX_get0_certificate(context));
}

static int64_t end_of(const X509 *certificate) {
    struct tm end;
    return ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) ? timegm(&end) : 0;
}

static int64_t earliest_end(int64_t earliest, const STACK_OF(X509) * certificates) {
    for (int i = 0; i < sk_X509_num(certificates); i++) {
        int64_t end = end_of(sk_X509_value(certificates, i));
        earliest = MIN(earliest, end);
    }
    return earliest;
}

int64_t spry_tls_chain_expiry(SSL_CTX *context) {
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(context, &chain);
    return earliest_end(end_of(SSL_CTX_get0_certificate(context)), chain);
}

int64_t spry_tls_ca_expiry(const SSL_CTX *context) {
    STACK_OF(X509) *authorities = X509_STORE_get1_all_certs(SSL_CTX_get_cert_store(context));
    int64_t earliest = earliest_end(INT64_MAX, authorities);
    sk_X509_pop_free(authorities, X509_free);
    return earliest;
}

/* To OpenSSL an empty name means no check, and a leading dot means any name that ends so. */
bool spry_tls_check_name(const char *server_name, GError **error) {
    return (*server_name && *server_name != '.' && !strstr(server_name, ".."))
           || spry_bad_option(error,
                              "the TLS server name \"%s\" is empty, starts with a dot or has two in a row; give the "
                              "whole name that the server's certificate has",
                              server_name);
}

/* A final dot matters to DNS alone: neither certificates nor SNI have one. */
SSL *spry_tls_client_session(SSL_CTX *context, const char *server_name, SSL_SESSION **ticket) {
    g_return_val_if_fail(spry_tls_check_name(server_name, NULL), NULL);
    g_autofree char *name = g_strndup(server_name, strlen(server_name) - (g_str_has_suffix(server_name, ".") ? 1 : 0));
    SSL *session = SSL_new(context);
    if (!session || !SSL_set1_host(session, name)) {
        SSL_free(session);
        return NULL;
    }
    if (!g_hostname_is_ip_address(name))
        SSL_set_tlsext_host_name(session, name);
    SSL_set_app_data(session, ticket);
    if (may_resume(*ticket) && is_ticket_of(context, *ticket))
        SSL_set_session(session, *ticket);
    SSL_set_connect_state(session);
    return session;
}

char *spry_tls_failure(const SSL *session) {
    int reason = ERR_GET_REASON(ERR_peek_error());
    const char *text = take_reason();
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return g_strconcat("TLS failed: the peer's certificate is refused: ",
                           X509_verify_cert_error_string(SSL_get_verify_result(session)), NULL);
    if (reason == SSL_R_WRONG_VERSION_NUMBER)
        return g_strdup("TLS failed: the peer does not speak it");
    return g_strconcat("TLS failed: ", reason > SSL_AD_REASON_OFFSET ? "the peer says: " : "", text, NULL);
}

/* OpenSSL prints to a BIO only. Takes the text out of `printed`. */
static char *take_text(BIO *printed) {
    char *data = NULL;
    long len = BIO_get_mem_data(printed, &data);
    char *text = len > 0 ? g_utf8_make_valid(data, len) : g_strdup("");
    BIO_ctrl(printed, BIO_CTRL_RESET, 0, NULL);
    return text;
}

/* OpenSSL prints other bytes as dots, and one name could then pass for another. */
static bool prints_as_it_is(const GENERAL_NAME *name) {
    int kind;
    const ASN1_STRING *text = GENERAL_NAME_get0_value(name, &kind);
    bool is_text = kind == GEN_DNS || kind == GEN_URI || kind == GEN_EMAIL;
    for (int i = 0; is_text && i < ASN1_STRING_length(text); i++)
        if (!g_ascii_isprint(ASN1_STRING_get0_data(text)[i]))
            return false;
    return true;
}

SpryTlsInfo *spry_tls_info_new(const SSL *session) {
    SpryTlsInfo *info = g_new(SpryTlsInfo, 1);
    *info = (SpryTlsInfo){ .version = SSL_get_version(session), .resumed = SSL_session_reused(session) };
    const X509 *certificate = SSL_get0_peer_certificate(session);
    GENERAL_NAMES *alternatives = certificate ? X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL) : NULL;
    int count = MAX(sk_GENERAL_NAME_num(alternatives), 0);
    char **names = g_new0(char *, (size_t)count + 1);

    BIO *printed = BIO_new(BIO_s_mem());
    for (int i = 0, kept = 0; i < count; i++) {
        GENERAL_NAME *name = sk_GENERAL_NAME_value(alternatives, i);
        if (prints_as_it_is(name)) {
            GENERAL_NAME_print(printed, name);
            names[kept++] = take_text(printed);
        }
    }
    if (certificate) {
        X509_NAME_print_ex(printed, X509_get_subject_name(certificate), 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
        info->subject = take_text(printed);
    }
    BIO_free(printed);
    GENERAL_NAMES_free(alternatives);
    info->names = (const char *const *)names;
    return info;
}

void spry_tls_info_free(SpryTlsInfo *info) {
    if (!info)
        return;
    g_free((char *)info->subject);
    g_strfreev((char **)info->names);
    g_free(info);
}
