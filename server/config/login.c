#include "server/config/login.h"

#include "base/options.h"
#include "net/login/kerberos.h"
#include "net/login/mechanisms.h"
#include "net/login/names.h"

static const char *missing_function(const SpryAccounts *accounts, SpryMechanism mechanism) {
    if (accounts->file || !spry_mechanism_has_secret(mechanism))
        return NULL;
    if (mechanism == SPRY_MECHANISM_BEARER)
        return accounts->check_token ? NULL : "check_token";
    if (mechanism == SPRY_MECHANISM_DIGEST_MD5)
        return accounts->find_password ? NULL : "find_password";
    return accounts->check_password ? NULL : "check_password";
}

static bool add_mechanism(SpryAccounts *accounts, const char *name, GError **error) {
    SpryMechanism mechanism = spry_mechanism_named(name);
    if (!mechanism) {
        g_autofree char *known = g_strjoinv(", ", (char **)spry_mechanism_names + 1);
        return spry_bad_option(error, "login has \"%s\", and takes a list of: %s", name, known);
    }
    const char *missing = missing_function(accounts, mechanism);
    if (missing)
        return spry_bad_option(error, "the login \"%s\" needs login_file or %s", name, missing);
    accounts->mechanisms |= 1U << mechanism;
    return spry_mechanism_check(mechanism, accounts->least, error) && spry_mechanism_load(mechanism, error);
}

static bool check_files(const SpryAccounts *accounts, GError **error) {
    bool has_kerberos =
        spry_accounts_take(accounts, SPRY_MECHANISM_GSSAPI) || spry_accounts_take(accounts, SPRY_MECHANISM_NEGOTIATE);
    g_autoptr(GError) failure = NULL;
    return ((!accounts->file || spry_accounts_check_file(accounts, &failure))
            && (!has_kerberos || spry_kerberos_check_keytab(accounts, &failure)))
           || spry_bad_option(error, "%s", failure->message);
}

/* The one that the other options point to. */
static const char *likely_mechanism(const SpryAccounts *accounts) {
    if (accounts->keytab || accounts->principal)
        return "gssapi";
    if (accounts->check_token)
        return "bearer";
    return accounts->find_password || accounts->least > SPRY_PROTECTION_AUTH ? "digest-md5" : "plain";
}

bool spry_accounts_settle(SpryAccounts *accounts, const SpryServerOptions *settings, GError **error) {
    *accounts = (SpryAccounts){
        .least = spry_protection_named(settings->login_qop ? settings->login_qop : "auth"),
        .keytab = settings->login_keytab,
        .principal = settings->login_principal,
        .file = settings->login_file,
        .check_password = settings->check_password,
        .check_token = settings->check_token,
        .find_password = settings->find_password,
        .data = settings->data,
    };
    if (!settings->login)
        return !(settings->login_qop || accounts->keytab || accounts->principal || accounts->file
                 || accounts->check_password || accounts->check_token || accounts->find_password)
               || spry_bad_option(error,
                                  "a login option is set, but no mechanism is: add --login %s, or set login in code",
                                  likely_mechanism(accounts));
    if (!accounts->least)
        return spry_bad_option(error, "login_qop is \"%s\", and must be auth, auth-int or auth-conf",
                               settings->login_qop);
    g_auto(GStrv) names = g_strsplit(*settings->login ? settings->login : " ", ",", -1);
    for (char **name = names; *name; name++)
        if (!add_mechanism(accounts, g_strstrip(*name), error))
            return false;
    return check_files(accounts, error);
}
