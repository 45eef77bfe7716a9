#include "idl/compat/comparison.h"

static guint hash_pair(const void *key) {
    const IdlPair *pair = key;
    return g_direct_hash(pair->was) * 16777619U + g_direct_hash(pair->now);
}

static gboolean same_pair(const void *left, const void *right) {
    const IdlPair *a = left, *b = right;
    return a->was == b->was && a->now == b->now;
}

GHashTable *idl_pair_table(IdlProgram *program) {
    return idl_table(program, hash_pair, same_pair);
}

IdlPair *idl_pair(IdlComparison *comparison, const void *was, const void *now) {
    IdlPair wanted = { .was = was, .now = now };
    IdlPair *pair = g_hash_table_lookup(comparison->pairs, &wanted);
    if (!pair) {
        pair = idl_keep(comparison->program, g_memdup2(&wanted, sizeof wanted));
        g_hash_table_add(comparison->pairs, pair);
    }
    return pair;
}

bool idl_take_steps(IdlComparison *comparison, size_t steps, IdlPlace place) {
    if (steps > comparison->steps_left)
        idl_fail(place, "too many definitions stand in each other's places to compare them all; "
                        "check the change in smaller steps");
    comparison->steps_left -= MIN(steps, comparison->steps_left);
    return !comparison->program->error;
}

void idl_report(IdlComparison *comparison, IdlSeverity severity, IdlPlace place, const char *format, ...) {
    va_list args;
    va_start(args, format);
    IdlFinding finding = { severity, place, idl_keep(comparison->program, g_strdup_vprintf(format, args)) };
    va_end(args);
    if (comparison->is_unused && severity == IDL_ERROR) {
        finding.severity = IDL_WARNING;
        finding.cause =
            idl_format(comparison->program, "%s (in an included file, only its uses are errors)", finding.cause);
    }
    g_array_append_val(comparison->findings, finding);
}
