/* Logins: how a client proves who it is, by SASL or in HTTP, and what a handler then knows of it. */
#ifndef SPRY_LOGIN_H
#define SPRY_LOGIN_H

#include <spry/base.h>

G_BEGIN_DECLS

/* Later releases may add values. */
typedef enum {
    SPRY_MECHANISM_NONE,
    /* SASL's, once for each connection. */
    SPRY_MECHANISM_ANONYMOUS,
    SPRY_MECHANISM_PLAIN,
    SPRY_MECHANISM_GSSAPI, /* Kerberos. */
    SPRY_MECHANISM_DIGEST_MD5,
    /* HTTP's. */
    SPRY_MECHANISM_BASIC,
    SPRY_MECHANISM_BEARER,
    SPRY_MECHANISM_NEGOTIATE, /* Kerberos. */
} SpryMechanism;

/* What GSSAPI and DIGEST-MD5 do for the messages that follow the login: SASL's quality of protection. */
typedef enum {
    SPRY_PROTECTION_ANY,       /* Only as an option: the strongest that the server offers. */
    SPRY_PROTECTION_AUTH,      /* Nothing. */
    SPRY_PROTECTION_AUTH_INT,  /* They are signed, ... */
    SPRY_PROTECTION_AUTH_CONF, /* ... and encrypted too. */
} SpryProtection;

/* Where a password or a token comes from. Set at most one of the first three. */
typedef struct {
    const char *file;     /* It holds one line, and is read again for each login. */
    const char *variable; /* Of the environment, as it is when the client is made. */
    /* Returns the secret in memory from g_malloc, which spry wipes and frees, or NULL with `error` set. It may block.
     * It runs on a login thread, perhaps on several at once, and may still be running after spry_client_free. */
    char *(*fetch)(void *data, GError **error);
    void *data;
} SprySecret;

typedef struct {
    size_t size; /* Set by SPRY_LOGIN_OPTIONS. */
    SpryMechanism mechanism;
    SpryProtection protection; /* Used if the server offers it, or else a stronger one. Never a weaker one. */
    const char *user;          /* For Kerberos it is optional, and picks a principal of the cache or the keytab. */
    SprySecret secret;         /* Default: the variable SPRY_PASSWORD, or SPRY_TOKEN for Bearer. */
    /* The server's Kerberos name, as SERVICE or SERVICE/HOST@REALM, where _HOST stands for the address's host. GSSAPI
     * needs it. Default: "HTTP" for Negotiate, and Hadoop's "null/default" for DIGEST-MD5. */
    const char *principal;
    const char *keytab; /* Optional. Tickets are got and renewed with it, and the ticket cache is left alone. */
} SpryLoginOptions;
#define SPRY_LOGIN_OPTIONS(...) SPRY_KEPT(SPRY_SIZED(SpryLoginOptions, __VA_ARGS__))

/* Who has logged in. Only spry makes these, and later releases may append fields. */
typedef struct {
    const char *user; /* UTF-8 without control characters: NAME@REALM for Kerberos, and empty for ANONYMOUS. */
    SpryMechanism mechanism;
    SpryProtection protection;
} SpryIdentity;

/* As in an address: "plain", "digest-md5" and so on, and "auth", "auth-int" or "auth-conf". */
SPRY_API const char *spry_mechanism_name(SpryMechanism mechanism);
SPRY_API const char *spry_protection_name(SpryProtection protection);

G_END_DECLS

#endif
