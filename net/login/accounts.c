#include "net/login/accounts.h"

#include "base/log.h"
#include "net/login/names.h"

#include <spry/error.h>

enum {
    LARGEST_FILE = 1 << 20,
};

char *spry_accounts_list_mechanisms(const SpryAccounts *accounts) {
    GString *list = g_string_new(NULL);
    for (SpryMechanism mechanism = 0; spry_mechanism_names[mechanism]; mechanism++)
        if (spry_accounts_take(accounts, mechanism))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", spry_mechanism_names[mechanism]);
    return g_string_free(list, false);
}

/* The file. */

/* Looks for the line of `user`, or with NULL for that of `token`, and sets `*other` to its other half. A token that
 * two users share names neither. */
static bool search_file(const char *path, const char *user, const char *token, SprySecretText **other, GError **error) {
    g_autoptr(SprySecretText) text = spry_secret_read_file(path, LARGEST_FILE, error);
    unsigned number = 1;
    bool is_shared = false;
    for (const char *line = text; line && *line; line = strchrnul(line, '\n'), line += *line == '\n', number++) {
        line += strspn(line, " \t");
        size_t len = strcspn(line, "\r\n"), name_len = strcspn(line, ":\r\n");
        if (!len || *line == '#')
            continue;
        g_autofree char *name = g_strchomp(g_strndup(line, name_len));
        if (name_len + 1 >= len || !spry_is_user_name(name))
            return spry_refuse_login(error, "line %u of %s is not USER:SECRET", number, path);
        g_autoptr(SprySecretText) secret = g_strndup(line + name_len + 1, len - name_len - 1);
        bool matches = user ? g_str_equal(user, name) : token && spry_secret_equal(token, secret);
        if (matches && !*other)
            *other = g_strdup(user ? secret : name);
        is_shared |= matches && !user && !g_str_equal(*other, name);
    }
    if (is_shared)
        g_clear_pointer(other, spry_secret_free);
    return text != NULL;
}

bool spry_accounts_check_file(const SpryAccounts *accounts, GError **error) {
    return search_file(accounts->file, NULL, NULL, &(char *){ NULL }, error);
}

/* The server's paths are no business of a caller. */
static SprySecretText *look_up(const SpryAccounts *accounts, const char *user, const char *token, GError **error) {
    static SpryLogLimit limit;
    g_autoptr(GError) failure = NULL;
    g_autoptr(SprySecretText) other = NULL;
    if (search_file(accounts->file, user, token, &other, &failure))
        return g_steal_pointer(&other);
    spry_warn_limited(&limit, "no login can be checked: %s", failure->message);
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the server cannot read its accounts");
    return NULL;
}

/* The checks. */

static bool turn_down(const GError *failure, const char *secret, GError **error) {
    g_autofree char *why = failure ? spry_secret_censor(failure->message, strlen(failure->message), secret) : NULL;
    bool is_passing = g_error_matches(failure, SPRY_ERROR, SPRY_ERROR_OVERLOADED);
    g_set_error_literal(error, SPRY_ERROR, is_passing ? SPRY_ERROR_OVERLOADED : SPRY_ERROR_LOGIN,
                        why ? why : SPRY_TEXT_NOT_VALID);
    return false;
}

/* Many directories take an empty password for an anonymous login, and report success. */
bool spry_accounts_check_password(const SpryAccounts *accounts, const char *user, const char *password,
                                  GError **error) {
    g_autoptr(GError) failure = NULL;
    if (!spry_is_user_name(user) || !*password)
        return turn_down(NULL, NULL, error);
    if (accounts->check_password)
        return accounts->check_password(user, password, accounts->data, &failure)
               || turn_down(failure, password, error);
    g_autoptr(SprySecretText) right = look_up(accounts, user, NULL, &failure);
    return spry_secret_equal(password, right ? right : "") || turn_down(failure, NULL, error);
}

char *spry_accounts_check_token(const SpryAccounts *accounts, const char *token, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *user = !*token                 ? NULL
                            : accounts->check_token ? accounts->check_token(token, accounts->data, &failure)
                                                    : look_up(accounts, NULL, token, &failure);
    if (user && spry_is_user_name(user))
        return g_steal_pointer(&user);
    turn_down(failure, token, error);
    return NULL;
}

SprySecretText *spry_accounts_find_password(const SpryAccounts *accounts, const char *user, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(SprySecretText) password = !spry_is_user_name(user) ? NULL
                                         : accounts->find_password
                                             ? accounts->find_password(user, accounts->data, &failure)
                                             : look_up(accounts, user, NULL, &failure);
    if (password && *password)
        return g_steal_pointer(&password);
    turn_down(failure, NULL, error);
    return NULL;
}
