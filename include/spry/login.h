/** @file
 * How a client logs in by SASL or HTTP, and what a handler then knows about it. */
#ifndef SPRY_LOGIN_H
#define SPRY_LOGIN_H

#include <spry/base.h>

G_BEGIN_DECLS

/** The ways to log in. A SASL login happens once for each connection. Later releases may add values. */
typedef enum {
    SPRY_MECHANISM_NONE,       /**< There is no login. */
    SPRY_MECHANISM_ANONYMOUS,  /**< The client uses SASL without naming a user. */
    SPRY_MECHANISM_PLAIN,      /**< The client sends a user and a password by SASL. */
    SPRY_MECHANISM_GSSAPI,     /**< The client uses Kerberos by SASL. */
    SPRY_MECHANISM_DIGEST_MD5, /**< The client proves by SASL that it knows a password. */
    SPRY_MECHANISM_BASIC,      /**< The client sends a user and a password over HTTP. */
    SPRY_MECHANISM_BEARER,     /**< The client sends a token over HTTP. */
    SPRY_MECHANISM_NEGOTIATE,  /**< The client uses Kerberos over HTTP. */
} SpryMechanism;

/** How GSSAPI and DIGEST-MD5 protect the messages that follow the login. SASL calls this the quality of protection. */
typedef enum {
    SPRY_PROTECTION_ANY,       /**< Asks for the strongest that the server offers. It is only for options. */
    SPRY_PROTECTION_AUTH,      /**< Messages are not protected. */
    SPRY_PROTECTION_AUTH_INT,  /**< Messages are signed. */
    SPRY_PROTECTION_AUTH_CONF, /**< Messages are signed and encrypted. */
} SpryProtection;

/** Says where a password or a token comes from. Set at most one of `file`, `variable` and `fetch`. */
typedef struct {
    /** Names a file that holds the secret on one line. It is read again for each login. */
    const char *file;
    /** Names an environment variable, which is read when the client is made. */
    const char *variable;
    /** Returns the secret in memory from g_malloc, which spry wipes and frees. On failure it returns NULL and sets
     * `error`. It may block. It runs on a login thread, perhaps on several at once, and may still be running after
     * spry_client_free. */
    char *(*fetch)(void *data, GError **error);
    /** spry passes this pointer to `fetch`. */
    void *data;
} SprySecret;

/** Says how a client logs in. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_LOGIN_OPTIONS sets this field. */
    size_t size;
    /** Selects the way to log in. */
    SpryMechanism mechanism;
    /** Asks for this protection, or for a stronger one if the server does not offer it. The client never accepts a
     * weaker one. */
    SpryProtection protection;
    /** Names the user. For Kerberos it is optional, and picks a principal from the ticket cache or the keytab. */
    const char *user;
    /** Says where the password or the token comes from. */
    SprySecret secret;
    /** Gives the server's Kerberos name, as `SERVICE` or `SERVICE/HOST@REALM`. In it, `_HOST` stands for the address's
     * host. GSSAPI requires this field, and Negotiate and DIGEST-MD5 use it too. */
    const char *principal;
    /** Names a keytab with which to get and renew tickets. The ticket cache is then left alone. */
    const char *keytab;
} SpryLoginOptions;

/** Makes a SpryLoginOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_LOGIN_OPTIONS(...) SPRY_KEPT(SPRY_SIZED(SpryLoginOptions, __VA_ARGS__))

/** Says who has logged in. Only spry makes this struct, and later releases may append fields. */
typedef struct {
    /** Names the user, in UTF-8 without control characters. It is `NAME@REALM` for Kerberos, and empty for
     * ANONYMOUS. */
    const char *user;
    /** Says how the user has logged in. */
    SpryMechanism mechanism;
    /** Says how the login protects the connection's messages. */
    SpryProtection protection;
} SpryIdentity;

/** Returns the constant name that a mechanism has in an address, such as "plain" or "digest-md5". */
SPRY_API const char *spry_mechanism_name(SpryMechanism mechanism);

/** Returns the constant name that a protection has in an address: "auth", "auth-int" or "auth-conf". */
SPRY_API const char *spry_protection_name(SpryProtection protection);

G_END_DECLS

#endif
