#include "net/login/secret.h"

#include "base/log.h"
#include "net/login/names.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>

enum {
    LONGEST_SECRET = 32 << 10,
    LONGEST_REASON = 400,
    SHA256_BYTES = 32,
};

void spry_secret_free(SprySecretText *secret) {
    if (secret)
        explicit_bzero(secret, strlen(secret));
    g_free(secret);
}

void spry_secret_bytes_free(GByteArray *bytes) {
    if (!bytes)
        return;
    if (bytes->len)
        explicit_bzero(bytes->data, bytes->len);
    g_byte_array_unref(bytes);
}

SprySecretText *spry_secret_read_file(const char *path, size_t most, GError **error) {
    g_autofree char *text = g_malloc(most + 1);
    FILE *file = fopen(path, "rbe");
    if (file)
        setvbuf(file, NULL, _IONBF, 0); /* Its buffer would keep a copy. */
    size_t len = file ? fread(text, 1, most + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    size_t bom = len >= strlen("\uFEFF") && memcmp(text, "\uFEFF", strlen("\uFEFF")) == 0 ? strlen("\uFEFF") : 0;
    char *secret = NULL;
    if (cause)
        spry_refuse_login(error, "cannot read %s: %s", path, g_strerror(cause));
    else if (len > most)
        spry_refuse_login(error, "%s is over %zu bytes", path, most);
    else if (!g_utf8_validate_len(text, len, NULL))
        spry_refuse_login(error, "%s is not UTF-8 text", path);
    else
        secret = g_strndup(text + bom, len - bom);
    explicit_bzero(text, len);
    return secret;
}

/* Spaces may be part of a password, so only the ends of lines go. */
static SprySecretText *read_line(const char *path, GError **error) {
    g_autoptr(SprySecretText) text = spry_secret_read_file(path, LONGEST_SECRET, error);
    if (!text)
        return NULL;
    size_t len = strcspn(text, "\r\n");
    if (len && !text[len + strspn(text + len, " \t\r\n")])
        return g_strndup(text, len);
    spry_refuse_login(error, "%s must hold one line of text", path);
    return NULL;
}

static SprySecretText *ask_program(const SprySecret *source, GError **error) {
    g_autoptr(GError) failure = NULL;
    char *secret = source->fetch(source->data, &failure);
    if (!secret)
        spry_refuse_login(error, "cannot fetch the secret: %s", failure ? failure->message : "the callback gave none");
    return secret;
}

SprySecretText *spry_secret_fetch(const SprySecret *source, const char *fallback, GError **error) {
    if (source->fetch)
        return ask_program(source, error);
    if (source->file)
        return read_line(source->file, error);
    const char *name = source->variable ? source->variable : fallback, *value = g_getenv(name);
    if (value && *value)
        return g_strdup(value);
    spry_refuse_login(error, "the secret is missing: set the variable %s, or name a file that holds it", name);
    return NULL;
}

static void digest(const void *data, size_t len, uint8_t sum[SHA256_BYTES]) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, data, (gssize)len);
    g_checksum_get_digest(checksum, sum, &(gsize){ SHA256_BYTES });
}

bool spry_secret_equal(const char *a, const char *b) {
    uint8_t of_a[SHA256_BYTES], of_b[SHA256_BYTES];
    digest(a, strlen(a), of_a);
    digest(b, strlen(b), of_b);
    return CRYPTO_memcmp(of_a, of_b, SHA256_BYTES) == 0;
}

uint64_t spry_secret_fingerprint(const void *data, size_t len) {
    uint8_t sum[SHA256_BYTES];
    uint64_t fingerprint;
    digest(data, len, sum);
    memcpy(&fingerprint, sum, sizeof fingerprint);
    return fingerprint;
}

/* The secret goes before the text is cut, which could leave a part of it. */
char *spry_secret_censor(const char *text, size_t len, const char *secret) {
    const char *end = text + len;
    size_t secret_len = secret ? strlen(secret) : 0;
    g_autoptr(GString) censored = g_string_new(NULL);
    for (const char *found;
         secret_len && text < end && (found = memmem(text, (size_t)(end - text), secret, secret_len));
         text = found + secret_len)
        g_string_append(g_string_append_len(censored, text, found - text), "***");
    g_string_append_len(censored, text, end - text);
    char shown[LONGEST_REASON];
    return g_strdup(spry_printable(shown, sizeof shown, censored->str, censored->len));
}
