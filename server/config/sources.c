#include "server/config/sources.h"

#include "base/options.h"

#include <locale.h>

#define GROUP "spry's settings" /* GKeyFile wants one, and the user's file has none. */
#define NO_BREAK_SPACE "\u00A0" /* It comes with text that is copied from a page. */
#define BOM "\uFEFF"

static void clear_setting(void *data) {
    SprySetting *setting = data;
    g_free(setting->text);
    g_free(setting->spelling);
    g_free(setting->source);
}

bool spry_entry_is_switch(const GOptionEntry *entry) {
    return entry->arg == G_OPTION_ARG_NONE || entry->flags & G_OPTION_FLAG_NO_ARG;
}

static const GOptionEntry *find_entry(const SprySources *sources, const char *name) {
    for (const GOptionEntry *entry = sources->entries; entry->long_name; entry++)
        if (g_str_equal(entry->long_name, name))
            return entry;
    return NULL;
}

/* Flags. */

typedef struct {
    SprySources *sources;
    char **words; /* Those after the last switch that was taken. */
} CommandLine;

/* GLib drops the value of --switch=false, which would then turn the switch on. */
static const char *value_of_switch(CommandLine *line, const char *given) {
    size_t len = strlen(given);
    for (const char *word; (word = *line->words);) {
        line->words++;
        if (g_str_has_prefix(word, given) && (!word[len] || word[len] == '='))
            return word[len] ? word + len + 1 : NULL;
    }
    return NULL;
}

/* GLib gives "--long", "-s", or nothing for an argument that remains. */
static gboolean take_flag(const char *given, const char *text, void *data, GError **error G_GNUC_UNUSED) {
    CommandLine *line = data;
    SprySources *sources = line->sources;
    const GOptionEntry *entry = sources->entries;
    if (!*given || given[1] == '-')
        entry = find_entry(sources, *given ? given + 2 : given);
    else
        while (entry->short_name != given[1])
            entry++;
    if (spry_entry_is_switch(entry) && g_str_has_prefix(given, "--"))
        text = value_of_switch(line, given);
    SprySetting setting = { entry, g_strdup(text), g_strconcat("--", entry->long_name, NULL), g_strdup("flag") };
    g_array_append_val(sources->from[SPRY_FROM_FLAG], setting);
    return true;
}

/* GLib prints --help in the locale's encoding, with ? for what that lacks, and it is ASCII until the program sets one.
 * So this thread borrows UTF-8 meanwhile. */
static bool parse_flags(GOptionContext *context, char ***words, GError **error) {
    locale_t utf8 = g_str_equal(setlocale(LC_CTYPE, NULL), "C") ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL;
    locale_t before = uselocale(utf8);
    bool is_parsed = g_option_context_parse_strv(context, words, error);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return is_parsed;
}

/* GOptionEntry holds a function in a data pointer, which POSIX allows and ISO C does not. */
static bool read_flags(SprySources *sources, const char *prefix, char **argv, GError **error) {
    CommandLine line = { sources, argv };
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, &line, NULL);
    for (const GOptionEntry *entry = sources->entries; entry->long_name; entry++) {
        GOptionEntry taker = *entry;
        taker.flags &= ~G_OPTION_FLAG_REVERSE;
        taker.flags |= spry_entry_is_switch(entry) ? G_OPTION_FLAG_NO_ARG : G_OPTION_FLAG_FILENAME;
        taker.arg = G_OPTION_ARG_CALLBACK;
        taker.arg_data = __extension__(void *) take_flag;
        g_option_group_add_entries(group, (GOptionEntry[]){ taker, { 0 } });
    }
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_main_group(context, group);
    g_autofree char *hint =
        prefix ? g_strdup_printf("Each can also be a variable, such as %s_MAX_MESSAGE. A flag overrides its variable, "
                                 "which overrides the file.\n",
                                 prefix)
               : NULL;
    g_option_context_set_description(context, hint);
    g_auto(GStrv) left = g_strdupv(argv);
    if (!left || !*left)
        return true;
    return parse_flags(context, &left, error)
           && (!left[1] || spry_bad_option(error, "\"%s\" is no flag, and it takes only flags; see --help", left[1]));
}

/* The environment. */

static char *variable_of(const char *prefix, const GOptionEntry *entry) {
    g_autofree char *name = g_strdelimit(g_ascii_strup(entry->long_name, -1), "-", '_');
    return g_strconcat(prefix, "_", name, NULL);
}

static const GOptionEntry *find_variable(const SprySources *sources, const char *prefix, const char *name) {
    for (const GOptionEntry *entry = sources->entries; entry->long_name; entry++) {
        g_autofree char *variable = variable_of(prefix, entry);
        if (*entry->long_name && g_str_equal(variable, name))
            return entry;
    }
    return NULL;
}

/* Kubernetes sets NAME_PORT=tcp://10.0.0.1:9090 for each Service, which may well have the program's name. */
static bool is_service_link(const char *name, const char *text) {
    return g_str_has_suffix(name, "_PORT") && g_regex_match_simple("^(tcp|udp|sctp)://", text, G_REGEX_RAW, 0);
}

/* The others that it sets, and those that spry's client reads. */
static bool is_foreign(const char *name) {
    return g_regex_match_simple("_SERVICE_(HOST|PORT(_\\w+)?)$|_PORT_\\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?$"
                                "|^SPRY_(PASSWORD|TOKEN|PROXY_PASSWORD|CLIENT_POOL_SIZE)$",
                                name, G_REGEX_RAW, 0);
}

static bool read_environment(SprySources *sources, const char *prefix, GError **error) {
    g_autofree char *start = g_strconcat(prefix, "_", NULL);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        g_autofree char *text = g_str_has_prefix(*name, start) ? g_strdup(g_getenv(*name)) : NULL;
        if (!text || !*g_strstrip(text) || is_service_link(*name, text))
            continue;
        const GOptionEntry *entry = find_variable(sources, prefix, *name);
        if (!entry && is_foreign(*name))
            continue;
        if (!entry)
            return spry_bad_option(error, "the variable %s names no setting; see --help", *name);
        SprySetting setting = { entry, g_steal_pointer(&text), g_strdup(*name), g_strconcat("variable ", *name, NULL) };
        g_array_append_val(sources->from[SPRY_FROM_ENVIRONMENT], setting);
    }
    return true;
}

/* The file. */

static bool load_file(GKeyFile *file, const char *path, GError **error) {
    g_autofree char *bytes = NULL;
    gsize len;
    if (!g_file_get_contents(path, &bytes, &len, error))
        return false;
    if (!g_utf8_validate_len(bytes, len, NULL))
        return spry_bad_option(error, "%s: it is not UTF-8 text; save it as that", path);
    g_autoptr(GString) text = g_string_new("[" GROUP "]\n");
    g_string_append(text, g_strdelimit(bytes, "\r", '\n') + (g_str_has_prefix(bytes, BOM) ? strlen(BOM) : 0));
    g_string_replace(text, NO_BREAK_SPACE, " ", 0);
    if (!g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_KEEP_TRANSLATIONS, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    return !groups[1] || spry_bad_option(error, "%s: it takes no sections; remove [%s]", path, groups[1]);
}

/* Without its quotes, and without a comment after it. NULL if a quote is not closed. */
static char *value_of_key(GKeyFile *file, const char *key) {
    g_autofree char *written = g_key_file_get_value(file, GROUP, key, NULL);
    if (g_regex_match_simple("^#(\\s|$)", g_strstrip(written), 0, 0))
        return g_strdup("");
    g_autoptr(GRegex) form =
        g_regex_new("^(?|\"(.*?)\"|'(.*?)'|(?![\"'])(.*?))(?:\\s++#.*)?$", G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(form, written, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool read_file(SprySources *sources, const char *path, GError **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!load_file(file, path, error))
        return false;
    g_auto(GStrv) keys = g_key_file_get_keys(file, GROUP, NULL, NULL);
    for (char **key = keys; *key; key++) {
        const GOptionEntry *entry = find_entry(sources, *key);
        if (!entry || g_str_equal(*key, SPRY_CONFIG_ENTRY))
            return spry_bad_option(error, "%s: the key \"%s\" names no setting; see --help", path, *key);
        if (g_strv_contains((const char *const *)key + 1, *key))
            return spry_bad_option(error, "%s: the key \"%s\" is there twice; keep one", path, *key);
        g_autofree char *text = value_of_key(file, *key);
        if (!text)
            return spry_bad_option(error, "%s: %s: the value starts with a quote, and does not end with it", path,
                                   *key);
        if (!*text)
            continue;
        SprySetting setting = { entry, g_steal_pointer(&text), g_strconcat(path, ": ", *key, NULL),
                                g_strconcat("file ", path, NULL) };
        g_array_append_val(sources->from[SPRY_FROM_FILE], setting);
    }
    return true;
}

static const char *path_of_file(const SprySources *sources) {
    const char *path = "";
    for (size_t source = SPRY_FROM_ENVIRONMENT; source < SPRY_SOURCE_COUNT; source++) {
        for (guint i = 0; i < sources->from[source]->len; i++) {
            const SprySetting *setting = &g_array_index(sources->from[source], SprySetting, i);
            if (g_str_equal(setting->entry->long_name, SPRY_CONFIG_ENTRY))
                path = setting->text;
        }
    }
    return path;
}

bool spry_sources_read(SprySources *sources, const char *prefix, char **argv, GError **error) {
    for (size_t i = 0; i < SPRY_SOURCE_COUNT; i++) {
        sources->from[i] = g_array_new(false, false, sizeof(SprySetting));
        g_array_set_clear_func(sources->from[i], clear_setting);
    }
    if (!read_flags(sources, prefix, argv, error) || (prefix && !read_environment(sources, prefix, error)))
        return false;
    const char *path = path_of_file(sources);
    return !*path || read_file(sources, path, error);
}

void spry_sources_clear(SprySources *sources) {
    for (size_t i = 0; i < SPRY_SOURCE_COUNT; i++)
        g_clear_pointer(&sources->from[i], g_array_unref);
}
