#include "server/config/report.h"

#include "base/log.h"
#include "server/config/flags.h"

#include <inttypes.h>

enum {
    LONGEST_TEXT = 1024,
};

static void add_line(GString *out, const char *name, const char *value, const char *source) {
    char shown[LONGEST_TEXT], from[LONGEST_TEXT];
    g_string_append_printf(out, "%-18s %-24s %s\n", name, spry_printable(shown, sizeof shown, value, strlen(value)),
                           spry_printable(from, sizeof from, source, strlen(source)));
}

/* The program may have changed a field after it was read. */
static const char *source_of(const SpryFlag *flag, const SpryServerOptions *given) {
    uint64_t value = spry_flag_read(flag, given);
    for (const SprySettingOrigin *origin = given->setting_origins; origin; origin = origin->earlier)
        if (origin->flag && origin->flag->offset == flag->offset)
            return origin->value == value ? origin->source : "program";
    return value ? "program" : "default";
}

static char *in_units(uint64_t value, uint64_t factor, const char *large, const char *small) {
    bool is_round = value && value % factor == 0;
    return g_strdup_printf("%" PRIu64 "%s", is_round ? value / factor : value, is_round ? large : small);
}

/* As the flag takes it. */
static char *value_of(const SpryFlag *flag, const SpryServerOptions *settings) {
    uint64_t value = spry_flag_read(flag, settings);
    if (spry_flag_is_text(flag))
        return g_strdup(value ? (const char *)(uintptr_t)value : SPRY_UNSET);
    if (flag->kind == SPRY_FLAG_SWITCH)
        return g_strdup(value ? "true" : "false");
    if (value == (flag->kind == SPRY_FLAG_BYTES ? SIZE_MAX : SPRY_UNLIMITED))
        return g_strdup("none");
    if (flag->kind == SPRY_FLAG_BYTES)
        return value ? in_units(value, 1 << 20, "MiB", "") : g_strdup(SPRY_UNSET);
    return flag->kind == SPRY_FLAG_DURATION ? in_units(value, 1000, "s", "ms") : in_units(value, 1, "", "");
}

char *spry_settings_report(const SpryServerConfig *config) {
    SpryPoolStats pool = SPRY_POOL_STATS;
    spry_pool_stats(config->settings.pool, &pool);
    SpryServerOptions started = config->settings;
    started.port = spry_server_port(config->server);
    started.admin_port = spry_server_admin_port(config->server);
    SpryServerOptions now = started;
    now.workers = pool.max_threads;
    now.queue = pool.max_queued;

    GString *out = g_string_new(NULL);
    for (const SpryFlag *flag = spry_flags; flag->name; flag++) {
        if (flag->kind == SPRY_FLAG_REVERSE)
            continue;
        bool is_resized = spry_flag_read(flag, &now) != spry_flag_read(flag, &started);
        g_autofree char *value = value_of(flag, &now);
        add_line(out, flag->name, value, is_resized ? "pool" : source_of(flag, &config->given));
    }
    g_autoptr(GSList) own = NULL;
    for (const SprySettingOrigin *origin = config->given.setting_origins; origin; origin = origin->earlier)
        if (!origin->flag)
            own = g_slist_prepend(own, (void *)origin);
    for (const GSList *each = own; each; each = each->next) {
        const SprySettingOrigin *origin = each->data;
        add_line(out, origin->name, origin->shown, origin->source);
    }
    return g_string_free(out, false);
}
