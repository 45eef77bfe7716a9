#include "net/login/credentials.h"

#include "base/options.h"
#include "base/path.h"
#include "net/login/names.h"

static bool check(const SpryLoginOptions *options, GError **error) {
    SpryMechanism mechanism = options->mechanism;
    if (!spry_check_range("mechanism", mechanism, SPRY_MECHANISM_ANONYMOUS, SPRY_MECHANISM_NEGOTIATE, error)
        || !spry_check_range("protection", options->protection, 0, SPRY_PROTECTION_AUTH_CONF, error)
        || !spry_mechanism_check(mechanism, options->protection, error))
        return false;
    const char *name = spry_mechanism_name(mechanism);
    int sources = !!options->secret.file + !!options->secret.variable + !!options->secret.fetch;
    if (sources > spry_mechanism_has_secret(mechanism))
        return spry_bad_option(error, "the login \"%s\" takes %s", name,
                               spry_mechanism_has_secret(mechanism) ? "its secret from one place" : "no password");
    if (!options->user && spry_mechanism_has_secret(mechanism) && mechanism != SPRY_MECHANISM_BEARER)
        return spry_bad_option(error, "the login \"%s\" needs a user, as in user=hive", name);
    if (options->user && !spry_is_user_name(options->user))
        return spry_bad_option(error, "the user must be 1 to 1024 bytes of UTF-8, with no control character");
    if (mechanism == SPRY_MECHANISM_BASIC && strchr(options->user, ':'))
        return spry_bad_option(error, "the login \"basic\" cannot carry a user with a colon");
    if (options->keytab && !spry_mechanism_is_kerberos(mechanism))
        return spry_bad_option(error, "the login \"%s\" takes no keytab", name);
    return options->principal || mechanism != SPRY_MECHANISM_GSSAPI
           || spry_bad_option(error,
                              "the login \"gssapi\" needs the server's principal, as in principal=hive/_HOST@REALM");
}

/* A file is read too, so that a wrong path shows at once. */
static bool try_secret(SpryCredentials *credentials, GError **error) {
    const SpryLoginOptions *options = &credentials->options;
    if (!spry_mechanism_has_secret(options->mechanism) || options->secret.fetch)
        return true;
    g_autoptr(GError) failure = NULL;
    g_autoptr(SprySecretText) secret = spry_secret_fetch(
        &options->secret, options->mechanism == SPRY_MECHANISM_BEARER ? "SPRY_TOKEN" : "SPRY_PASSWORD", &failure);
    if (!options->secret.file)
        credentials->constant = g_steal_pointer(&secret);
    return !failure || spry_bad_option(error, "%s", failure->message);
}

SpryCredentials *spry_credentials_new(const SpryLoginOptions *options, GError **error) {
    if (!check(options, error))
        return NULL;
    const char *usual_principal = options->mechanism == SPRY_MECHANISM_NEGOTIATE ? "HTTP" : SPRY_HADOOP_PRINCIPAL;
    SpryCredentials *credentials = g_new0(SpryCredentials, 1);
    credentials->references = 1;
    SpryLoginOptions *own = &credentials->options;
    *own = *options;
    own->user = g_strdup(options->user);
    own->secret.file = spry_absolute_path(options->secret.file);
    own->secret.variable = g_strdup(options->secret.variable);
    own->principal = g_strdup(options->principal ? options->principal : usual_principal);
    own->keytab = spry_absolute_keytab(options->keytab);
    if (!try_secret(credentials, error))
        g_clear_pointer(&credentials, spry_credentials_unref);
    return credentials;
}

SpryCredentials *spry_credentials_ref(SpryCredentials *credentials) {
    atomic_fetch_add(&credentials->references, 1);
    return credentials;
}

void spry_credentials_unref(SpryCredentials *credentials) {
    if (!credentials || atomic_fetch_sub(&credentials->references, 1) != 1)
        return;
    const SpryLoginOptions *own = &credentials->options;
    const char *texts[] = { own->user, own->secret.file, own->secret.variable, own->principal, own->keytab };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free((char *)texts[i]);
    spry_secret_free(credentials->constant);
    g_free(credentials);
}

SprySecretText *spry_credentials_fetch(const SpryCredentials *credentials, GError **error) {
    return credentials->constant ? g_strdup(credentials->constant)
                                 : spry_secret_fetch(&credentials->options.secret, NULL, error);
}
