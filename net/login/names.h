/* What mechanisms and levels of protection are called, and what each mechanism needs. */
#ifndef SPRY_NET_LOGIN_NAMES_H
#define SPRY_NET_LOGIN_NAMES_H

#include <spry/login.h>

#define SPRY_TEXT_LOGIN_FAILED "the login failed: " /* Begins the failure of a link that is a SPRY_ERROR_LOGIN. */

/* By their values. Each ends with NULL. */
extern const char *const spry_mechanism_names[], *const spry_protection_names[];

/* In either case. These give zero for a name that is not known. */
SpryMechanism spry_mechanism_named(const char *name);
SpryProtection spry_protection_named(const char *name);

static inline bool spry_mechanism_is_sasl(SpryMechanism mechanism) {
    return mechanism >= SPRY_MECHANISM_ANONYMOUS && mechanism <= SPRY_MECHANISM_DIGEST_MD5;
}

static inline bool spry_mechanism_is_http(SpryMechanism mechanism) {
    return mechanism >= SPRY_MECHANISM_BASIC;
}

static inline bool spry_mechanism_is_kerberos(SpryMechanism mechanism) {
    return mechanism == SPRY_MECHANISM_GSSAPI || mechanism == SPRY_MECHANISM_NEGOTIATE;
}

static inline bool spry_mechanism_has_secret(SpryMechanism mechanism) {
    return mechanism > SPRY_MECHANISM_ANONYMOUS && !spry_mechanism_is_kerberos(mechanism);
}

/* False with an error if the mechanism cannot give that protection. */
bool spry_mechanism_check(SpryMechanism mechanism, SpryProtection protection, GError **error);

/* Sets of levels have the bits that GSSAPI gives them. */
static inline unsigned spry_protection_bit(SpryProtection level) {
    return 1U << level >> 1;
}

static inline unsigned spry_protections_from(SpryProtection least) {
    return 7 & ~(spry_protection_bit(MAX(least, SPRY_PROTECTION_AUTH)) - 1);
}

/* What a client that has asked for `wanted` takes of those offered. Zero with a SPRY_ERROR_LOGIN if all are weaker. */
SpryProtection spry_protection_choose(SpryProtection wanted, unsigned offered, GError **error);

/* Whether `name` may be the `user` of an identity. */
bool spry_is_user_name(const char *name);

/* Sets a SPRY_ERROR_LOGIN, and returns false. */
bool spry_refuse_login(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
