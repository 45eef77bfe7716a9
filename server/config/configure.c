/* Gives the settings from all sources to a server's options and to the program's own entries. */
#include "base/options.h"
#include "server/config/flags.h"
#include "server/config/sources.h"

#define HIDDEN "(hidden)"

static bool is_list(const GOptionEntry *entry) {
    return entry->arg == G_OPTION_ARG_STRING_ARRAY || entry->arg == G_OPTION_ARG_FILENAME_ARRAY;
}

/* Text may be a password, or an address with one in it. Only a file's name is taken to be none. */
static char *show(const GOptionEntry *entry) {
    const void *value = entry->arg_data;
    if (entry->arg == G_OPTION_ARG_STRING && !*(char *const *)value)
        return g_strdup(SPRY_UNSET);
    switch (entry->flags & G_OPTION_FLAG_HIDDEN ? G_OPTION_ARG_STRING : entry->arg) {
    case G_OPTION_ARG_NONE:
        return g_strdup(!*(const gboolean *)value == !(entry->flags & G_OPTION_FLAG_REVERSE) ? "false" : "true");
    case G_OPTION_ARG_INT:
        return g_strdup_printf("%d", *(const int *)value);
    case G_OPTION_ARG_INT64:
        return g_strdup_printf("%" G_GINT64_FORMAT, *(const gint64 *)value);
    case G_OPTION_ARG_DOUBLE:
        return g_strdup_printf("%g", *(const double *)value);
    case G_OPTION_ARG_FILENAME:
        return g_strdup(*(char *const *)value ? *(char *const *)value : SPRY_UNSET);
    default:
        return g_strdup(HIDDEN);
    }
}

static void add_word(GStrvBuilder *words, const GOptionEntry *entry, const char *text) {
    g_autofree char *flag = g_strconcat("--", entry->long_name, text ? "=" : NULL, text, NULL);
    g_strv_builder_add(words, *entry->long_name ? flag : text);
}

/* Spells a setting as flags. A switch that is off has no such spelling, and is set here. */
static bool add_words(GStrvBuilder *words, const SprySetting *setting, SprySource source, GError **error) {
    const GOptionEntry *entry = setting->entry;
    if (spry_entry_is_switch(entry)) {
        bool is_on;
        if (!spry_parse_switch(setting->spelling, setting->text, &is_on, error))
            return false;
        if (entry->arg == G_OPTION_ARG_NONE)
            *(gboolean *)entry->arg_data = is_on == !(entry->flags & G_OPTION_FLAG_REVERSE);
        else if (is_on)
            add_word(words, entry, NULL);
    } else if (is_list(entry) && source != SPRY_FROM_FLAG) {
        g_auto(GStrv) items = g_strsplit(setting->text, ",", -1);
        for (char **item = items; *item; item++)
            add_word(words, entry, g_strstrip(*item));
    } else {
        add_word(words, entry, setting->text);
    }
    return true;
}

/* GOption would read text in the locale's encoding, which is ASCII until the program sets one. */
static bool parse_words(GOptionEntry entry, GStrvBuilder *words, GError **error) {
    if (entry.arg == G_OPTION_ARG_STRING || is_list(&entry))
        entry.arg = is_list(&entry) ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_FILENAME;
    else if (entry.arg == G_OPTION_ARG_CALLBACK)
        entry.flags |= G_OPTION_FLAG_FILENAME;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, (GOptionEntry[]){ entry, { 0 } }, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return g_option_context_parse_strv(context, &argv, error);
}

/* Only the highest source that names an entry is applied, so that a list is replaced and not added to. */
static bool is_overridden(const SprySources *sources, const GOptionEntry *entry, size_t source) {
    while (++source < SPRY_SOURCE_COUNT) {
        for (guint i = 0; i < sources->from[source]->len; i++) {
            const GOptionEntry *other = g_array_index(sources->from[source], SprySetting, i).entry;
            if (other == entry || (entry->arg != G_OPTION_ARG_CALLBACK && other->arg_data == entry->arg_data))
                return true;
        }
    }
    return false;
}

static bool set_own(const SprySources *sources, const GOptionEntry *entry, const char **from, GError **error) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "", *entry->long_name ? NULL : "--", NULL);
    const SprySetting *last = NULL;
    for (SprySource source = 0; source < SPRY_SOURCE_COUNT; source++) {
        for (guint i = 0; i < sources->from[source]->len; i++) {
            const SprySetting *setting = &g_array_index(sources->from[source], SprySetting, i);
            if (setting->entry != entry || is_overridden(sources, entry, source))
                continue;
            last = setting;
            if (!add_words(words, setting, source, error))
                return false;
        }
    }
    *from = last ? last->source : "program";
    if (!last || parse_words(*entry, words, error))
        return true;
    g_prefix_error(error, "%s: ", last->spelling);
    return false;
}

static bool set_own_entries(const SprySources *sources, size_t count, SpryServerOptions *options, GError **error) {
    g_autoptr(GPtrArray) from = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const char *source;
        if (!set_own(sources, &sources->entries[i], &source, error))
            return false;
        g_ptr_array_add(from, (void *)source);
    }
    for (size_t i = 0; i < count; i++) {
        const GOptionEntry *entry = &sources->entries[i];
        g_autofree char *shown = show(entry);
        if (*entry->long_name)
            spry_origin_note(options,
                             (SprySettingOrigin){ .source = from->pdata[i], .name = entry->long_name, .shown = shown });
    }
    return true;
}

/* Entries from `first` on are spry's, and have their flag as `arg_data`. */
static bool set_flags(const SprySources *sources, size_t first, SpryServerOptions *options, GError **error) {
    for (size_t source = 0; source < SPRY_SOURCE_COUNT; source++) {
        for (guint i = 0; i < sources->from[source]->len; i++) {
            const SprySetting *setting = &g_array_index(sources->from[source], SprySetting, i);
            const SpryFlag *flag = setting->entry < sources->entries + first ? NULL : setting->entry->arg_data;
            if (flag && !spry_flag_set(flag, options, setting->text, setting->spelling, setting->source, error))
                return false;
        }
    }
    return true;
}

static bool has_entry(const GOptionEntry *entries, const char *name) {
    for (; entries && entries->long_name; entries++)
        if (g_str_equal(entries->long_name, name))
            return true;
    return false;
}

/* The program's entries hide flags of the same name, so a later release's new flag cannot break it. */
bool spry_server_configure(SpryServerOptions *options, const char *prefix, const GOptionEntry *entries, char **argv,
                           GError **error) {
    g_return_val_if_fail(options, false);
    if (prefix && (!*prefix || g_str_has_suffix(prefix, "_")))
        return spry_bad_option(error, "the prefix \"%s\" must be a name such as STORE, with no _ at its end", prefix);
    if (has_entry(entries, SPRY_CONFIG_ENTRY))
        return spry_bad_option(error, "--" SPRY_CONFIG_ENTRY " is spry's; give the program's entry another name");
    g_autoptr(GArray) all = g_array_new(true, false, sizeof(GOptionEntry));
    while (entries && entries[all->len].long_name)
        g_array_append_vals(all, &entries[all->len], 1);
    size_t own_count = all->len;
    GOptionEntry config = { SPRY_CONFIG_ENTRY,
                            0,
                            0,
                            G_OPTION_ARG_FILENAME,
                            NULL,
                            "Read settings from its lines, such as: workers = 64",
                            "FILE" };
    g_array_append_val(all, config);
    for (const SpryFlag *flag = spry_flags; flag->name; flag++) {
        GOptionEntry entry = spry_flag_entry(flag, NULL);
        entry.arg_data = (void *)flag;
        if (!has_entry(entries, flag->name))
            g_array_append_val(all, entry);
    }

    g_auto(SprySources) sources = { .entries = (const void *)all->data };
    return spry_sources_read(&sources, prefix, argv, error) && set_flags(&sources, own_count, options, error)
           && set_own_entries(&sources, own_count, options, error);
}
