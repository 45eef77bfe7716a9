#include "base/units.h"

#include <string.h>

typedef struct {
    SpryUnit unit;
    const char *suffix;
    double factor;
} Suffix;

static const Suffix suffixes[] = {
    { SPRY_UNIT_COUNT, "", 1 },           { SPRY_UNIT_BYTES, "", 1 },         { SPRY_UNIT_BYTES, "b", 1 },
    { SPRY_UNIT_BYTES, "k", 1 << 10 },    { SPRY_UNIT_BYTES, "kb", 1 << 10 }, { SPRY_UNIT_BYTES, "kib", 1 << 10 },
    { SPRY_UNIT_BYTES, "m", 1 << 20 },    { SPRY_UNIT_BYTES, "mb", 1 << 20 }, { SPRY_UNIT_BYTES, "mib", 1 << 20 },
    { SPRY_UNIT_BYTES, "g", 1 << 30 },    { SPRY_UNIT_BYTES, "gb", 1 << 30 }, { SPRY_UNIT_BYTES, "gib", 1 << 30 },
    { SPRY_UNIT_DURATION, "ms", 1 },      { SPRY_UNIT_DURATION, "s", 1000 },  { SPRY_UNIT_DURATION, "m", 60000 },
    { SPRY_UNIT_DURATION, "h", 3600000 },
};

static const struct {
    const char *form, *base;
} descriptions[] = {
    [SPRY_UNIT_COUNT] = { "a whole number", "" },
    [SPRY_UNIT_BYTES] = { "a size such as 1048576, 64k or 64MiB", " bytes" },
    [SPRY_UNIT_DURATION] = { "a duration such as 250ms, 5s or 2m", " ms" },
};

/* 0 if `unit` has no such suffix. */
static double factor_of(SpryUnit unit, const char *suffix) {
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (suffixes[i].unit == unit && g_ascii_strcasecmp(suffixes[i].suffix, suffix) == 0)
            return suffixes[i].factor;
    return 0;
}

bool spry_parse_quantity(const char *name, const char *text, SpryUnit unit, uint64_t most, uint64_t *value,
                         GError **error) {
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    char *suffix;
    double number = g_ascii_strtod(trimmed, &suffix);
    size_t digits = strspn(trimmed, unit == SPRY_UNIT_COUNT ? "0123456789" : "0123456789.");
    bool plain = digits && suffix == trimmed + digits;
    double factor = number == 0 && !*suffix ? 1 : factor_of(unit, suffix + strspn(suffix, " "));
    double amount = number * factor;

    if (!plain || factor == 0 || (amount > 0 && amount < 1)) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: \"%s\" is not %s", name, text,
                    descriptions[unit].form);
        return false;
    }
    if (amount > (double)most) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "%s: %s is more than the most, %" G_GUINT64_FORMAT "%s", name, text, most, descriptions[unit].base);
        return false;
    }
    *value = (uint64_t)(amount + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
    return true;
}
