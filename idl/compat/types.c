/* Through typedefs, a short text can name a container of 2^64 parts. So each pair of containers is looked at once. */
#include "idl/compat/types.h"

#include <string.h>

enum {
    MAX_SPELLING = 200,
};

static IdlKind wire_kind(IdlKind kind) {
    return kind == IDL_ENUM ? IDL_I32 : kind == IDL_BINARY ? IDL_STRING : idl_has_fields(kind) ? IDL_STRUCT : kind;
}

static IdlLikeness measure_containers(IdlComparison *comparison, const IdlType *was, const IdlType *now,
                                      IdlPlace place) {
    IdlPair *pair = idl_pair(comparison, was, now);
    if (pair->is_measured)
        return pair->likeness;
    pair->is_measured = true;
    pair->likeness = IDL_DIFFERENT;
    if (idl_take_steps(comparison, 1, place)) {
        IdlLikeness items = idl_likeness(comparison, was->item, now->item, place);
        IdlLikeness values = idl_likeness(comparison, was->value, now->value, place);
        pair->likeness = MAX(items, values);
    }
    return pair->likeness;
}

IdlLikeness idl_likeness(IdlComparison *comparison, const IdlType *was, const IdlType *now, IdlPlace place) {
    if (!was || !now)
        return was == now ? IDL_SAME : IDL_DIFFERENT;
    if (wire_kind(was->kind) != wire_kind(now->kind))
        return IDL_DIFFERENT;
    if (idl_is_container(was->kind))
        return measure_containers(comparison, was, now, place);
    if (was->kind != now->kind)
        return wire_kind(was->kind) == IDL_STRING ? IDL_SAME_BUT_IN_JSON : IDL_SAME_ON_WIRE;
    bool is_renamed = was->definition && strcmp(was->definition->name.text, now->definition->name.text) != 0;
    return is_renamed ? IDL_SAME_ON_WIRE : IDL_SAME;
}

static void follow(IdlComparison *comparison, const IdlType *was, const IdlType *now) {
    if (!was || was->is_builtin || now->is_builtin)
        return;
    IdlPair *pair = idl_pair(comparison, was, now);
    if (pair->is_followed)
        return;
    pair->is_followed = true;
    if (idl_is_container(was->kind)) {
        follow(comparison, was->item, now->item);
        follow(comparison, was->value, now->value);
        return;
    }
    g_ptr_array_add(comparison->queue, pair);
    if (!g_hash_table_contains(comparison->successors, was->definition))
        g_hash_table_insert(comparison->successors, was->definition, now->definition);
}

static void append_type(GString *out, const IdlType *type) {
    if (out->len > MAX_SPELLING) {
        g_string_append(out, "...");
    } else if (type->definition) {
        g_string_append_printf(out, "%s %s", idl_keyword(type->kind), type->definition->name.text);
    } else if (idl_is_container(type->kind)) {
        g_string_append_printf(out, "%s<", idl_keyword(type->kind));
        append_type(out, type->item);
        if (type->value)
            append_type(g_string_append(out, ", "), type->value);
        g_string_append_c(out, '>');
    } else {
        g_string_append(out, idl_keyword(type->kind));
    }
}

const char *idl_spell_type(IdlComparison *comparison, const IdlType *type) {
    if (!type)
        return "void";
    GString *out = g_string_new(NULL);
    append_type(out, type);
    return idl_keep(comparison->program, g_string_free(out, false));
}

bool idl_compare_types(IdlComparison *comparison, const IdlType *was, const IdlType *now, IdlPlace place,
                       const char *subject) {
    static const char *const effects[] = {
        [IDL_SAME_ON_WIRE] = "; code that uses it must change",
        [IDL_SAME_BUT_IN_JSON] = "; the JSON protocol writes those differently, and a string must be UTF-8",
        [IDL_DIFFERENT] = "",
    };
    IdlLikeness likeness = idl_likeness(comparison, was, now, place);
    if (likeness != IDL_SAME)
        idl_report(comparison, likeness == IDL_DIFFERENT ? IDL_ERROR : IDL_WARNING, place, "%s changes from %s to %s%s",
                   subject, idl_spell_type(comparison, was), idl_spell_type(comparison, now), effects[likeness]);
    if (likeness != IDL_DIFFERENT)
        follow(comparison, was, now);
    return likeness != IDL_DIFFERENT;
}

static uint64_t mix(uint64_t hash, uint64_t part) {
    hash = (hash ^ part) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

/* Parts whose order means nothing are summed, which saves sorting them. Adds its work to `steps`. */
static uint64_t fingerprint(const IdlValue *value, size_t *steps) {
    IdlKind kind = value->type->kind;
    uint64_t hash = 0;
    *steps += 1 + value->count;
    if (kind <= IDL_I64 || kind == IDL_ENUM) {
        hash = (uint64_t)(kind == IDL_ENUM ? value->enumerator->number : value->integer);
    } else if (kind == IDL_DOUBLE) {
        memcpy(&hash, &value->real, sizeof hash);
    } else if (kind <= IDL_UUID) {
        for (const char *at = value->text; *at; at++)
            hash = mix(hash, (guchar)*at);
        *steps += strlen(value->text) / 32;
    } else if (kind == IDL_MAP) {
        for (size_t i = 0; i < value->count; i += 2) {
            uint64_t key = fingerprint(value->parts[i], steps);
            hash += mix(mix(key, 0), fingerprint(value->parts[i + 1], steps));
        }
    } else if (idl_is_container(kind)) {
        for (size_t i = 0; i < value->count; i++)
            hash += mix(kind == IDL_LIST ? i : 0, fingerprint(value->parts[i], steps));
    } else {
        for (const IdlField *field = value->type->definition->fields; field; field = field->next)
            if (value->parts[field->index])
                hash += mix((uint64_t)field->id, fingerprint(value->parts[field->index], steps));
    }
    return mix(hash, wire_kind(kind));
}

bool idl_same_value(IdlComparison *comparison, const IdlValue *was, const IdlValue *now, IdlPlace place) {
    if (!was || !now)
        return was == now;
    size_t steps = 0;
    uint64_t old_print = fingerprint(was, &steps), new_print = fingerprint(now, &steps);
    idl_take_steps(comparison, steps, place);
    return old_print == new_print;
}
