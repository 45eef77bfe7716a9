/* PLAIN's message is the user to act as, which may be empty, the user and the password, with NULs between them. */
#include "net/login/plain.h"

#include "net/login/names.h"

#define TRACE "anonymous" /* It means nothing, but some servers take no empty one. */

typedef struct {
    SpryDialogue dialogue;
    char *user; /* A client's, as is the next. */
    SprySecretText *password;
    SpryAccounts accounts;
} Plain;

static void say(GByteArray *said, const char *text, bool follows_nul) {
    g_byte_array_append(said, (const uint8_t *)"", follows_nul);
    g_byte_array_append(said, (const uint8_t *)text, (guint)strlen(text));
}

static bool step_client(SpryDialogue *dialogue, SpryBytes heard G_GNUC_UNUSED, GByteArray *said,
                        GError **error G_GNUC_UNUSED) {
    const Plain *plain = (Plain *)dialogue;
    if (dialogue->identity.mechanism == SPRY_MECHANISM_ANONYMOUS) {
        say(said, TRACE, false);
    } else {
        say(said, plain->user, true);
        say(said, plain->password, true);
    }
    return dialogue->is_complete = true;
}

/* Returns the user. */
static const char *check(const SpryAccounts *accounts, SpryBytes heard, GError **error) {
    const char *role = (const char *)heard.data, *end = heard.len ? role + heard.len : NULL;
    const char *first = end ? memchr(role, '\0', heard.len) : NULL;
    const char *second = first ? memchr(first + 1, '\0', (size_t)(end - first - 1)) : NULL;
    if (!second || memchr(second + 1, '\0', (size_t)(end - second - 1))) {
        spry_refuse_login(error, "the message is not that of PLAIN");
        return NULL;
    }
    const char *user = first + 1;
    g_autoptr(SprySecretText) password = g_strndup(second + 1, (size_t)(end - second - 1));
    return (!*role || g_str_equal(role, user) || spry_refuse_login(error, SPRY_TEXT_NO_ACTING))
                   && spry_accounts_check_password(accounts, user, password, error)
               ? user
               : NULL;
}

static bool step_server(SpryDialogue *dialogue, SpryBytes heard, GByteArray *said G_GNUC_UNUSED, GError **error) {
    bool is_anonymous = dialogue->identity.mechanism == SPRY_MECHANISM_ANONYMOUS;
    dialogue->identity.user = g_strdup(is_anonymous ? "" : check(&((Plain *)dialogue)->accounts, heard, error));
    return dialogue->is_complete = dialogue->identity.user;
}

static void free_plain(SpryDialogue *dialogue) {
    Plain *plain = (Plain *)dialogue;
    g_free(plain->user);
    spry_secret_free(plain->password);
    g_free(plain);
}

static Plain *new_plain(const SpryDialogueType *type, SpryMechanism mechanism) {
    Plain *plain = g_new(Plain, 1);
    *plain = (Plain){ .dialogue = { type, .identity = { NULL, mechanism, SPRY_PROTECTION_AUTH } } };
    return plain;
}

SpryDialogue *spry_plain_client_new(const SpryLoginOptions *options, const char *password) {
    static const SpryDialogueType type = { .step = step_client, .free = free_plain };
    Plain *plain = new_plain(&type, options->mechanism);
    plain->user = g_strdup(options->user);
    plain->password = g_strdup(password);
    return &plain->dialogue;
}

SpryDialogue *spry_plain_server_new(const SpryAccounts *accounts, SpryMechanism mechanism) {
    static const SpryDialogueType type = { .step = step_server, .free = free_plain };
    Plain *plain = new_plain(&type, mechanism);
    plain->accounts = *accounts;
    return &plain->dialogue;
}
