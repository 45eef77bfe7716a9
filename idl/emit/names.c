/* Names are claimed first come, first served: included files before those that include them, and in each file the
 * types, then the containers, then all else in declared order, then the
 * functions of values. So a file's names do not depend on what includes it.
 *
 * A survey goes first, asking for the same names without claiming them, to find those that two files want.
 *
 * A kind of name that is new in a later release must be claimed after all of these, in every file, and stay out of the
 * survey. Then it renames nothing. The functions that add to containers are such a kind. */
#include "idl/emit/names.h"

#include "idl/emit/reserved.h"
#include "idl/emit/spelling.h"

#include <string.h>

#define GUARD_PREFIX "SPRY_GENERATED_"

enum {
    MAX_WORD = 200, /* Through typedefs, a container's name could double at each level. */
};

typedef struct {
    IdlProgram *program;
    const char *prefix;
    IdlNames globals;
    GHashTable *survey; /* During it: for each name, a GPtrArray of the definitions that want it. */
    IdlFile *file;
    IdlDefinition *definition;
} Namer;

/* A definition's name with its prefixes, in each case. */
typedef struct {
    const char *camel, *snake, *upper;
} Stem;

/* Whether `name` has gone to a file that this one does not include. The survey cannot foresee that where a container
 * is one of the two, since its name follows from names that are yet to be settled. */
static bool yields(Namer *namer, const char *name) {
    const IdlFile *owner = namer->survey ? NULL : g_hash_table_lookup(namer->program->c_names, name);
    if (!owner || idl_file_sees(namer->file, owner))
        return false;
    if (!namer->file->clash.text)
        namer->file->clash.text = name;
    return true;
}

static const char *claim(Namer *namer, const char *name) {
    if (!namer->survey) {
        yields(namer, name);
        name = idl_claim(&namer->globals, idl_outside_families(namer->program, name));
        g_hash_table_insert(namer->program->c_names, (char *)name, namer->file);
        return name;
    }
    GPtrArray *rivals = g_hash_table_lookup(namer->survey, name);
    if (!rivals) {
        rivals = g_ptr_array_new();
        g_hash_table_insert(namer->survey, (char *)name, rivals);
    }
    g_ptr_array_add(rivals, namer->definition);
    return name;
}

#define CLAIM(namer, ...) claim(namer, idl_format((namer)->program, __VA_ARGS__))

static void add_prefix(IdlProgram *program, Stem *stem, const char *prefix) {
    stem->camel = idl_format(program, "%s%s", idl_camel_case(program, prefix), stem->camel);
    stem->snake = idl_format(program, "%s_%s", idl_snake_case(program, prefix), stem->snake);
}

static Stem stem_of(const Namer *namer) {
    IdlProgram *program = namer->program;
    const char *name = namer->definition->name.text, *prefix = namer->prefix ? namer->prefix : namer->file->prefix;
    Stem stem = { idl_camel_case(program, name), idl_snake_case(program, name), NULL };
    if (prefix && *prefix)
        add_prefix(program, &stem, prefix);
    if (namer->definition->needs_file_prefix)
        add_prefix(program, &stem, namer->file->c_stem);
    stem.upper = idl_upper_case(program, stem.snake);
    return stem;
}

static void name_base_types(IdlProgram *program) {
    static const char *const spellings[][2] = {
        { "bool", "Bool" },   { "int8_t", "I8" },       { "int16_t", "I16" },
        { "int32_t", "I32" }, { "int64_t", "I64" },     { "double", "Double" },
        { "SpryStr", "Str" }, { "SpryBytes", "Bytes" }, { "SpryUuid", "Uuid" },
    };
    for (IdlKind kind = IDL_BOOL; kind <= IDL_UUID; kind++) {
        program->base_types[kind].c_name = spellings[kind][0];
        program->base_types[kind].c_word = spellings[kind][1];
        program->base_types[kind].c_table = idl_format(program, "spry_%s_type", idl_keyword(kind));
    }
}

static const char *word_of(IdlProgram *program, IdlType *type) {
    if (type->c_word)
        return type->c_word;
    const char *word =
        idl_format(program, "%s%s", word_of(program, type->item), type->value ? word_of(program, type->value) : "");
    if (strlen(word) > MAX_WORD)
        word = idl_format(program, "%.*s%08X", MAX_WORD / 2, word, idl_hash_name(word));
    type->c_word = idl_format(program, "%s%s", word, idl_camel_case(program, idl_keyword(type->kind)));
    return type->c_word;
}

static const char *claim_for_container(Namer *namer, const IdlType *type, const char *word) {
    return type->is_builtin ? idl_claim(&(IdlNames){ namer->program, .taken = namer->globals.taken },
                                        idl_format(namer->program, "Spry%s", word))
                            : claim(namer, word);
}

static void name_container(Namer *namer, IdlType *type) {
    if (type->c_name)
        return;
    const char *word = word_of(namer->program, type);
    type->c_name = claim_for_container(namer, type, word);
    if (type->kind == IDL_MAP)
        type->c_entry = claim_for_container(
            namer, type, idl_format(namer->program, "%.*sEntry", (int)(strlen(word) - strlen("Map")), word));
}

static void name_type(Namer *namer) {
    IdlDefinition *definition = namer->definition;
    if (definition->kind >= IDL_TYPEDEF)
        return;
    definition->needs_file_prefix |= yields(namer, stem_of(namer).camel);
    definition->c_name = definition->type->c_name = definition->type->c_word = claim(namer, stem_of(namer).camel);
}

static void name_typedef(Namer *namer) {
    IdlDefinition *definition = namer->definition;
    if (definition->kind != IDL_TYPEDEF)
        return;
    IdlType *type = definition->type;
    const char *name = stem_of(namer).camel;
    if (!namer->survey && idl_is_container(type->kind) && !type->is_builtin
        && strcmp(name, word_of(namer->program, type)) == 0) {
        name_container(namer, type); /* As in `typedef list<Item> ItemList`. */
        definition->c_name = type->c_name;
    } else {
        definition->c_name = claim(namer, name);
    }
}

/* A compound literal in an _INIT macro would die with the block that used it, so what a default points to is an array
 * with a name. */
static void name_storage(Namer *namer, IdlValue *value, bool by_pointer, const char *name) {
    if (!value)
        return;
    if (by_pointer || (idl_is_container(value->type->kind) && value->count))
        value->c_storage = claim(namer, name);
    else if (idl_has_fields(value->type->kind))
        for (const IdlField *field = value->type->definition->fields; field; field = field->next)
            name_storage(namer, value->parts[field->index], field->by_pointer, name);
}

static void name_members(IdlProgram *program, IdlDefinition *owner) {
    g_auto(IdlNames) members = { program, .is_reserved = idl_is_reserved_member };
    if (owner->kind == IDL_UNION)
        idl_claim(&members, "which");
    for (IdlField *field = owner->fields; field; field = field->next) {
        const char *name = idl_snake_case(program, field->name.text);
        field->c_name = idl_claim(&members, name);
        if (field->presence == IDL_FIELD_OPTIONAL && !field->by_pointer)
            field->c_flag = idl_claim(&members, idl_format(program, "has_%s", name));
    }
}

static void name_struct(Namer *namer, Stem stem) {
    IdlProgram *program = namer->program;
    IdlDefinition *owner = namer->definition;
    owner->c_table = owner->type->c_table = CLAIM(namer, "%s_type", stem.snake);
    owner->c_init = CLAIM(namer, "%s_INIT", stem.upper);
    if (owner->kind == IDL_UNION) {
        owner->c_which = CLAIM(namer, "%sWhich", stem.camel);
        owner->c_unset = CLAIM(namer, "%s_UNSET", stem.upper);
    }
    for (IdlField *field = owner->fields; field; field = field->next) {
        if (owner->kind == IDL_UNION)
            field->c_tag = CLAIM(namer, "%s_%s", stem.upper, idl_upper_case(program, field->name.text));
        if (field->value)
            name_storage(namer, field->value, field->by_pointer,
                         idl_format(program, "%s_%s_default", stem.snake, idl_snake_case(program, field->name.text)));
    }
}

static void name_method(Namer *namer, Stem stem, IdlMethod *method) {
    IdlProgram *program = namer->program;
    const char *snake = idl_snake_case(program, method->name.text);
    method->c_call = CLAIM(namer, "%s_%s", stem.snake, snake);
    method->c_async = CLAIM(namer, "%s_%s_async", stem.snake, snake);
    method->c_callback = CLAIM(namer, "%s%sCallback", stem.camel, idl_camel_case(program, method->name.text));
    if (!method->is_oneway)
        method->c_reply = CLAIM(namer, "%s_%s_reply", stem.snake, snake);
    for (IdlField *thrown = method->throws->fields; thrown; thrown = thrown->next) {
        const char *name = idl_snake_case(program, thrown->name.text);
        thrown->c_throw = CLAIM(namer, "%s_%s_throw_%s", stem.snake, snake, name);
        thrown->c_catch = CLAIM(namer, "%s_%s_catch_%s", stem.snake, snake, name);
    }
}

static void name_rest(Namer *namer) {
    IdlDefinition *definition = namer->definition;
    Stem stem = stem_of(namer);
    if (definition->kind == IDL_CONST) {
        definition->c_name = claim(namer, stem.upper);
    } else if (definition->kind == IDL_ENUM) {
        definition->c_table = definition->type->c_table = CLAIM(namer, "%s_type", stem.snake);
        for (IdlEnumerator *each = definition->enumerators; each; each = each->next)
            each->c_name = CLAIM(namer, "%s_%s", stem.upper, idl_upper_case(namer->program, each->name.text));
    } else if (definition->kind == IDL_SERVICE) {
        definition->c_name = CLAIM(namer, "%sHandlers", stem.camel);
        definition->c_table = CLAIM(namer, "%s_service_type", stem.snake);
        definition->c_new = CLAIM(namer, "%s_service_new", stem.snake);
        for (IdlMethod *method = definition->methods; method; method = method->next)
            name_method(namer, stem, method);
    } else if (idl_has_fields(definition->kind)) {
        name_struct(namer, stem);
    }
}

static const char *claim_function(Namer *namer, const IdlType *type, const char *stem, const char *verb) {
    return type->is_builtin ? idl_format(namer->program, "spry_%s_%s", stem, verb) : CLAIM(namer, "%s_%s", stem, verb);
}

static void name_functions_of(Namer *namer, IdlType *type, const char *stem) {
    if (type->kind == IDL_ENUM) {
        type->c_to_name = claim_function(namer, type, stem, "to_name");
        type->c_from_name = claim_function(namer, type, stem, "from_name");
        return;
    }
    if (idl_is_container(type->kind))
        type->c_table = claim_function(namer, type, stem, "type");
    type->c_copy = claim_function(namer, type, stem, "copy");
    type->c_equal = claim_function(namer, type, stem, "equal");
    type->c_to_string = claim_function(namer, type, stem, "to_string");
    if (type->kind == IDL_SET || type->kind == IDL_MAP)
        type->c_find = claim_function(namer, type, stem, type->kind == IDL_SET ? "contains" : "find");
}

static void name_functions(Namer *namer) {
    if (namer->definition->kind < IDL_TYPEDEF)
        name_functions_of(namer, namer->definition->type, stem_of(namer).snake);
}

static void for_each_definition(Namer *namer, void (*name)(Namer *namer)) {
    for (namer->definition = namer->file->definitions; namer->definition; namer->definition = namer->definition->next)
        name(namer);
}

static void name_globals(Namer *namer) {
    for (guint i = 0; i < namer->program->files->len; i++) {
        namer->file = namer->program->files->pdata[i];
        for_each_definition(namer, name_type);
        for_each_definition(namer, name_typedef);
        for (guint j = 0; !namer->survey && j < namer->file->containers->len; j++)
            name_container(namer, namer->file->containers->pdata[j]);
        for_each_definition(namer, name_rest);
        for_each_definition(namer, name_functions);
        for (guint j = 0; !namer->survey && j < namer->file->containers->len; j++) {
            IdlType *type = namer->file->containers->pdata[j];
            if (!type->c_table)
                name_functions_of(namer, type, idl_snake_case(namer->program, type->c_word));
        }
    }
}

static void name_adders(Namer *namer) {
    for (guint i = 0; i < namer->program->files->len; i++) {
        namer->file = namer->program->files->pdata[i];
        for (guint j = 0; j < namer->file->containers->len; j++) {
            IdlType *type = namer->file->containers->pdata[j];
            const char *verb = type->kind == IDL_LIST ? "append" : type->kind == IDL_SET ? "add" : "put";
            if (!type->c_add)
                type->c_add = claim_function(namer, type, idl_snake_case(namer->program, type->c_word), verb);
        }
    }
}

/* A file keeps a contested name only if all its rivals include it. Rivals are in the order of the program's files, so
 * that can only be the first. */
static void settle(void *name G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED) {
    const GPtrArray *rivals = value;
    const IdlFile *first = ((const IdlDefinition *)rivals->pdata[0])->name.place.file;
    bool first_keeps = true;
    for (guint i = 0; i < rivals->len; i++)
        first_keeps &= idl_file_sees(((const IdlDefinition *)rivals->pdata[i])->name.place.file, first);
    for (guint i = 0; i < rivals->len; i++) {
        IdlDefinition *rival = rivals->pdata[i];
        IdlFile *file = rival->name.place.file;
        rival->needs_file_prefix |= file != first || !first_keeps;
        bool is_forced = !first_keeps && (file == first || !idl_file_sees(file, first));
        if (is_forced && (!file->clash.text || rival->name.place.offset < file->clash.place.offset))
            file->clash = rival->name;
    }
}

static void name_handlers(IdlNames *members, const IdlDefinition *service) {
    if (service->base)
        name_handlers(members, service->base);
    for (IdlMethod *method = service->methods; method; method = method->next)
        method->c_member = idl_claim(members, idl_snake_case(members->program, method->name.text));
}

static void name_all_members(IdlFile *file) {
    for (IdlDefinition *definition = file->definitions; definition; definition = definition->next) {
        g_auto(IdlNames) handlers = { file->program, .is_reserved = idl_is_reserved_member };
        name_handlers(&handlers, definition);
        name_members(file->program, definition);
        for (IdlMethod *method = definition->methods; method; method = method->next)
            name_members(file->program, method->args);
    }
}

/* Files of one name may be generated apart and used together, so the guard and the symbol borrow a name that the
 * program can hold only once anyway. Other files reach the symbol through a macro, and need not be generated again when
 * it changes. */
static void name_source(IdlFile *file) {
    const char *stem = file->c_guard + strlen(GUARD_PREFIX);
    const IdlDefinition *first = file->definitions;
    while (first && !first->c_table && first->next)
        first = first->next;
    const char *identity = idl_format(file->program, "%s_%s", stem, first ? first->c_name : "empty");
    file->c_source_symbol = idl_format(file->program, "spry_source_%s", identity);
    file->c_guard = idl_format(file->program, GUARD_PREFIX "%s", identity);
}

void idl_name_files(IdlProgram *program, const char *suffix, const char *taken_stem) {
    GHashTable *stems = idl_name_table(program);
    if (taken_stem)
        g_hash_table_add(stems, (char *)taken_stem);
    g_auto(IdlNames) guards = { .program = program };
    for (guint i = 0; i < program->files->len; i++) {
        IdlFile *file = program->files->pdata[i];
        char *stem = idl_format(program, "%s%s", file->stem, suffix);
        if (idl_is_system_header(stem))
            stem = idl_format(program, "%s_thrift", stem);
        g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
        file->c_stem = stem;
        for (unsigned n = 2; g_hash_table_contains(stems, file->c_stem); n++)
            file->c_stem = idl_format(program, "%s_%u", stem, n);
        g_hash_table_add(stems, (char *)file->c_stem);
        /* In the file's own case, so that types.thrift does not yield to Types.thrift. */
        file->c_guard =
            idl_claim(&guards, g_strdelimit(idl_format(program, GUARD_PREFIX "%s_H", file->c_stem), ".-", '_'));
        file->c_source = idl_format(program, "SPRY_SOURCE_%s", file->c_guard + strlen(GUARD_PREFIX));
    }
}

void idl_name(IdlProgram *program, const char *prefix, const char *taken_stem) {
    name_base_types(program);
    idl_name_files(program, "", taken_stem);

    g_autoptr(GHashTable) survey =
        g_hash_table_new_full(idl_hash_name, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    Namer namer = { .program = program, .prefix = prefix, .survey = survey };
    name_globals(&namer);
    g_hash_table_foreach(survey, settle, NULL);

    program->c_names = idl_name_table(program);
    namer.survey = NULL;
    namer.globals = (IdlNames){ program, .is_reserved = idl_is_reserved_global, .taken = idl_name_table(program) };
    name_globals(&namer);
    name_adders(&namer);
    for (guint i = 0; i < program->files->len; i++) {
        name_all_members(program->files->pdata[i]);
        name_source(program->files->pdata[i]);
    }
}
