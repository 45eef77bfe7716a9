/* Passwords and tokens in memory. Each is a string from g_malloc that is wiped when it is freed. Any thread. */
#ifndef SPRY_NET_LOGIN_SECRET_H
#define SPRY_NET_LOGIN_SECRET_H

#include <spry/login.h>

typedef char SprySecretText;

/* Accepts NULL. */
void spry_secret_free(SprySecretText *secret);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SprySecretText, spry_secret_free)

/* For bytes that may hold one. Accepts NULL. */
void spry_secret_bytes_free(GByteArray *bytes);

/* Takes it from where `source` says, or else from the variable `fallback`. May block. NULL with a SPRY_ERROR_LOGIN. */
SprySecretText *spry_secret_fetch(const SprySecret *source, const char *fallback, GError **error);
/* A file's UTF-8 text, without a BOM. NULL with the same. */
SprySecretText *spry_secret_read_file(const char *path, size_t most, GError **error);

/* Takes a time that does not tell where they differ. */
bool spry_secret_equal(const char *a, const char *b);
/* Tells whether a secret has changed. */
uint64_t spry_secret_fingerprint(const void *data, size_t len);

/* Returns text of a peer or a callback fit for an error or a log: short, printable, and with *** for `secret`, which
 * may be NULL. */
char *spry_secret_censor(const char *text, size_t len, const char *secret);

#endif
