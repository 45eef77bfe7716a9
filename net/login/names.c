#include "net/login/names.h"

#include "base/options.h"

enum {
    LONGEST_USER = 1024,
};

const char *const spry_mechanism_names[] = {
    [SPRY_MECHANISM_NONE] = "none",     [SPRY_MECHANISM_ANONYMOUS] = "anonymous",   [SPRY_MECHANISM_PLAIN] = "plain",
    [SPRY_MECHANISM_GSSAPI] = "gssapi", [SPRY_MECHANISM_DIGEST_MD5] = "digest-md5", [SPRY_MECHANISM_BASIC] = "basic",
    [SPRY_MECHANISM_BEARER] = "bearer", [SPRY_MECHANISM_NEGOTIATE] = "negotiate",   NULL,
};
const char *const spry_protection_names[] = {
    [SPRY_PROTECTION_ANY] = "any",
    [SPRY_PROTECTION_AUTH] = "auth",
    [SPRY_PROTECTION_AUTH_INT] = "auth-int",
    [SPRY_PROTECTION_AUTH_CONF] = "auth-conf",
    NULL,
};

const char *spry_mechanism_name(SpryMechanism mechanism) {
    g_return_val_if_fail((unsigned)mechanism <= SPRY_MECHANISM_NEGOTIATE, NULL);
    return spry_mechanism_names[mechanism];
}

const char *spry_protection_name(SpryProtection protection) {
    g_return_val_if_fail((unsigned)protection <= SPRY_PROTECTION_AUTH_CONF, NULL);
    return spry_protection_names[protection];
}

static unsigned find(const char *const *names, const char *name) {
    for (unsigned i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    return 0;
}

SpryMechanism spry_mechanism_named(const char *name) {
    return (SpryMechanism)find(spry_mechanism_names, name);
}

SpryProtection spry_protection_named(const char *name) {
    return (SpryProtection)find(spry_protection_names, name);
}

bool spry_mechanism_check(SpryMechanism mechanism, SpryProtection protection, GError **error) {
    return protection <= SPRY_PROTECTION_AUTH || mechanism == SPRY_MECHANISM_GSSAPI
           || mechanism == SPRY_MECHANISM_DIGEST_MD5
           || spry_bad_option(error, "the login \"%s\" cannot give the protection %s; only gssapi and digest-md5 can",
                              spry_mechanism_names[mechanism], spry_protection_names[protection]);
}

SpryProtection spry_protection_choose(SpryProtection wanted, unsigned offered, GError **error) {
    SpryProtection best = SPRY_PROTECTION_ANY;
    for (SpryProtection level = SPRY_PROTECTION_AUTH; level <= SPRY_PROTECTION_AUTH_CONF; level++)
        if (offered & spry_protection_bit(level) && (!wanted || best < wanted))
            best = level;
    if (best && best >= wanted)
        return best;
    spry_refuse_login(error, "the protection %s was asked for, and the server offers %s%s",
                      spry_protection_names[wanted], best ? "at most " : "none",
                      best ? spry_protection_names[best] : "");
    return SPRY_PROTECTION_ANY;
}

bool spry_is_user_name(const char *name) {
    if (!*name || strlen(name) > LONGEST_USER || !g_utf8_validate(name, -1, NULL))
        return false;
    for (; *name; name = g_utf8_next_char(name))
        if (g_unichar_iscntrl(g_utf8_get_char(name)))
            return false;
    return true;
}

bool spry_refuse_login(GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SPRY_ERROR, SPRY_ERROR_LOGIN, format, args));
    va_end(args);
    return false;
}
