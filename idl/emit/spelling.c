#include "idl/emit/spelling.h"

#include <string.h>

/* With underscores for what an identifier cannot hold, and none at the start, which C reserves. */
static char *identifier(const char *name) {
    while (*name && !g_ascii_isalnum(*name))
        name++;
    char *text = g_strconcat(g_ascii_isalpha(*name) ? "" : "x", name, NULL);
    return g_strcanon(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

/* `at` is not the first character. The capitals of "HTTPServer" and "userIDs" stay together. */
static bool starts_word(const char *at) {
    if (!g_ascii_isupper(*at) || at[-1] == '_')
        return false;
    bool is_plural = at[1] == 's' && !g_ascii_islower(at[2]);
    return g_ascii_islower(at[-1]) || (g_ascii_islower(at[1]) && !(is_plural && g_ascii_isupper(at[-1])));
}

const char *idl_snake_case(IdlProgram *program, const char *name) {
    g_autofree char *text = identifier(name);
    char *snake = idl_keep(program, g_malloc(2 * strlen(text) + 1)), *out = snake;
    for (const char *at = text; *at; at++) {
        if (at != text && starts_word(at))
            *out++ = '_';
        *out++ = g_ascii_tolower(*at);
    }
    *out = '\0';
    return snake;
}

const char *idl_upper_case(IdlProgram *program, const char *name) {
    return idl_keep(program, g_ascii_strup(idl_snake_case(program, name), -1));
}

const char *idl_camel_case(IdlProgram *program, const char *name) {
    char *camel = idl_keep(program, identifier(name)), *out = camel;
    if (g_ascii_isupper(*camel))
        return camel;
    bool is_initial = true;
    for (const char *at = camel; *at; at++) {
        char c = *at;
        if (c != '_')
            *out++ = (char)(is_initial ? g_ascii_toupper(c) : c);
        is_initial = c == '_';
    }
    *out = '\0';
    return camel;
}

void idl_names_clear(IdlNames *names) {
    g_clear_pointer(&names->taken, g_hash_table_unref);
}

static bool is_taken(const IdlNames *names, const char *name) {
    if (names->taken && g_hash_table_contains(names->taken, name))
        return true;
    const IdlFile *owner = names->avoids_public ? g_hash_table_lookup(names->program->c_names, name) : NULL;
    if (owner && (!names->viewer || idl_file_sees(names->viewer, owner)))
        return true;
    return (names->is_reserved && names->is_reserved(name)) || (names->outer && is_taken(names->outer, name));
}

const char *idl_claim(IdlNames *names, const char *name) {
    if (!names->taken)
        names->taken = g_hash_table_new(idl_hash_name, g_str_equal);
    const char *candidate = name;
    unsigned tries = MAX(1, GPOINTER_TO_UINT(g_hash_table_lookup(names->taken, name)));
    for (; is_taken(names, candidate); tries++)
        candidate =
            tries == 1 ? idl_format(names->program, "%s_", name) : idl_format(names->program, "%s_%u_", name, tries);
    g_hash_table_insert(names->taken, (char *)candidate, NULL);
    g_hash_table_insert(names->taken, (char *)name, GUINT_TO_POINTER(tries));
    return candidate;
}
