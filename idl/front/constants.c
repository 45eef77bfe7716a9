/* A reference to a constant is evaluated afresh at each use, in the type wanted there, so an i8 can serve as an i64.
 * The depth limit ends a cycle, and the size limit ends a value that doubles at each level. */
#include "idl/front/constants.h"

#include "idl/front/scope.h"
#include "idl/model/diagnostic.h"

#include <string.h>

enum {
    VALUE_COST = 32, /* What a value counts toward IDL_MAX_CONSTANTS_SIZE, besides its text. */
};

typedef struct {
    IdlProgram *program;
    IdlPlace outermost;
    const IdlLiteral *reference; /* The name through which the current literal was reached, or NULL. */
    unsigned depth;
    bool is_typedef; /* The nearest declared type is one, so Apache's compiler does not check the value. */
} Evaluator;

static IdlValue *evaluate(Evaluator *evaluator, const IdlLiteral *literal, const IdlType *type);

/* A constant that is sound in itself may not suit its use, so the use is at fault. */
static IdlPlace blame(const Evaluator *evaluator, const IdlLiteral *literal) {
    return evaluator->reference ? evaluator->reference->place : literal->place;
}

static const char *type_name(const IdlType *type) {
    return type->definition ? type->definition->name.text : idl_keyword(type->kind);
}

static bool mismatch(const Evaluator *evaluator, const IdlLiteral *literal, const IdlType *type) {
    static const char *const nouns[] = { "an integer", "a double", "a string", "an enum value", "a list", "a map" };
    return idl_fail(blame(evaluator, literal), "expected a value of type %s, but found %s", type_name(type),
                    nouns[literal->kind]);
}

static bool spend(Evaluator *evaluator, size_t size) {
    evaluator->program->constants_size += size;
    return evaluator->program->constants_size <= IDL_MAX_CONSTANTS_SIZE
           || idl_fail(evaluator->outermost, "constants and defaults, written out, take over %d MiB",
                       IDL_MAX_CONSTANTS_SIZE >> 20);
}

/* Thrift has no unsigned types, so masks and the like are written as numbers that fit only as bits. */
static bool set_integer(IdlPlace place, int64_t number, IdlValue *value) {
    static const int64_t highest[] = { 1, INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX };
    IdlKind kind = value->type->kind;
    value->integer = kind == IDL_BOOL ? number != 0 : number;
    if (kind == IDL_BOOL)
        return value->integer == number || idl_warn(place, "%" G_GINT64_FORMAT " is taken as true", number);
    if (number <= highest[kind] && number >= -highest[kind] - 1)
        return true;
    if (number < 0 || number / 2 > highest[kind])
        return idl_fail(place, "%" G_GINT64_FORMAT " is out of range for %s", number, idl_keyword(kind));
    value->integer -= 2 * (highest[kind] + 1);
    return idl_warn(place, "%" G_GINT64_FORMAT " is out of range for %s, and is taken as %" G_GINT64_FORMAT, number,
                    idl_keyword(kind), value->integer);
}

static bool set_number(Evaluator *evaluator, const IdlLiteral *literal, int64_t number, IdlValue *value) {
    IdlKind kind = value->type->kind;
    if (kind == IDL_DOUBLE) {
        value->real = (double)number;
        return true;
    }
    if (kind == IDL_ENUM) {
        value->enumerator = g_hash_table_lookup(value->type->definition->numbers, &number);
        return value->enumerator
               || idl_fail(blame(evaluator, literal), "enum \"%s\" has no value %" G_GINT64_FORMAT,
                           type_name(value->type), number);
    }
    if (kind > IDL_I64)
        return mismatch(evaluator, literal, value->type);
    return set_integer(blame(evaluator, literal), number, value);
}

static bool set_real(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    double real = literal->real;
    if (value->type->kind == IDL_DOUBLE) {
        value->real = real;
        return true;
    }
    bool is_whole = real >= -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real;
    if (!is_whole || !evaluator->is_typedef || value->type->kind > IDL_I64)
        return mismatch(evaluator, literal, value->type);
    return set_integer(blame(evaluator, literal), (int64_t)real, value)
           && idl_warn(blame(evaluator, literal), "the double is taken as an integer");
}

/* `literal` is a name, but not of a constant. Where an enum is wanted, the qualifier of one of its values is ignored,
 * as Apache's compiler ignores it: there are real files in which it is wrong. */
static bool set_enumerator(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    const char *dot = strrchr(literal->text, '.'), *name = dot ? dot + 1 : literal->text;
    const IdlType *type = value->type;
    if (dot && !(type->kind == IDL_ENUM && g_hash_table_contains(type->definition->members, name))) {
        g_autofree char *qualifier = g_strndup(literal->text, (size_t)(dot - literal->text));
        const IdlDefinition *named = idl_find(literal->place.file, IDL_SCOPE_TYPES, qualifier);
        if (named)
            type = named->type;
    }
    if (type->kind != IDL_ENUM)
        return idl_require(IDL_SCOPE_CONSTANTS, (IdlName){ literal->text, literal->place }) != NULL;

    GHashTable *members = type->definition->members;
    const IdlEnumerator *enumerator = g_hash_table_lookup(members, name);
    if (!enumerator)
        return idl_fail(literal->place, "enum \"%s\" has no value \"%s\"%s", type_name(type), name,
                        idl_suggest(evaluator->program, name, members));
    if (value->type->kind != IDL_ENUM)
        return set_number(evaluator, literal, enumerator->number, value);
    value->enumerator = enumerator;
    return type == value->type
           || idl_fail(blame(evaluator, literal), "expected a value of enum \"%s\", but found one of \"%s\"",
                       type_name(value->type), type_name(type));
}

static bool set_text(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    IdlKind kind = value->type->kind;
    size_t len = strlen(literal->text);
    value->text = literal->text;
    if (kind == IDL_STRING || kind == IDL_BINARY)
        return spend(evaluator, len);
    if (kind != IDL_UUID)
        return mismatch(evaluator, literal, value->type);

    bool in_braces = len > 2 && literal->text[0] == '{' && literal->text[len - 1] == '}';
    char *digits =
        idl_keep(evaluator->program, g_ascii_strdown(literal->text + in_braces, (gssize)len - 2 * in_braces));
    if (!g_uuid_string_is_valid(digits))
        return idl_fail(blame(evaluator, literal), "expected a uuid, as in \"00112233-4455-6677-8899-aabbccddeeff\"");
    value->text = digits;
    for (const char *at = digits; *at; at++)
        if (*at != '-')
            *digits++ = *at;
    *digits = '\0';
    return true;
}

/* Appends text that is the same for two values of one type only if they are equal. */
static void append_identity(GString *out, const IdlValue *value) {
    IdlKind kind = value->type->kind;
    if (kind <= IDL_I64 || kind == IDL_ENUM)
        g_string_append_printf(out, "%" G_GINT64_FORMAT, kind == IDL_ENUM ? value->enumerator->number : value->integer);
    else if (kind == IDL_DOUBLE)
        g_string_append_printf(out, "%a", value->real);
    else if (kind <= IDL_UUID)
        g_string_append_printf(out, "%zu:%s", strlen(value->text), value->text);
    for (size_t i = 0; i < value->count; i++) {
        g_string_append_c(out, '(');
        if (value->parts[i])
            append_identity(out, value->parts[i]);
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, ';');
}

/* A repeated key keeps its first position and its last value. `width` is how many parts an entry has. */
static void drop_repeats(IdlValue *value, size_t width) {
    g_autoptr(GHashTable) places = g_hash_table_new_full(idl_hash_name, g_str_equal, g_free, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < value->count; i += width) {
        GString *identity = g_string_new(NULL);
        append_identity(identity, value->parts[i]);
        IdlValue **place = g_hash_table_lookup(places, identity->str);
        if (!place) {
            place = &value->parts[kept];
            kept += width;
        }
        memmove(place, &value->parts[i], width * sizeof *place);
        g_hash_table_insert(places, g_string_free(identity, false), place);
    }
    value->count = kept;
}

static bool set_contents(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    const IdlType *type = value->type;
    bool is_map = type->kind == IDL_MAP;
    if (!idl_is_container(type->kind) || (literal->first && is_map != (literal->kind == IDL_LITERAL_MAP)))
        return mismatch(evaluator, literal, type);
    for (const IdlLiteral *item = literal->first; item; item = item->next)
        value->count++;
    value->parts = idl_keep(evaluator->program, g_new0(IdlValue *, value->count));
    size_t i = 0;
    for (const IdlLiteral *item = literal->first; item; item = item->next, i++) {
        value->parts[i] = evaluate(evaluator, item, is_map && i % 2 ? type->value : type->item);
        if (!value->parts[i])
            return false;
    }
    if (type->kind != IDL_LIST)
        drop_repeats(value, is_map ? 2 : 1);
    return true;
}

static const IdlField *find_field(Evaluator *evaluator, const IdlLiteral *key, const IdlDefinition *owner) {
    const IdlValue *name = evaluate(evaluator, key, &evaluator->program->base_types[IDL_STRING]);
    if (!name)
        return NULL;
    const IdlField *field = g_hash_table_lookup(owner->members, name->text);
    if (!field)
        idl_fail(blame(evaluator, key), "%s \"%s\" has no field \"%.*s\"%s", idl_keyword(owner->kind), owner->name.text,
                 IDL_MAX_NAME, name->text, idl_suggest(evaluator->program, name->text, owner->members));
    return field;
}

static IdlValue *evaluate_as(const Evaluator *outer, const IdlLiteral *literal, const IdlTypeUse *use) {
    Evaluator evaluator = *outer;
    evaluator.is_typedef = use->definition && use->definition->kind == IDL_TYPEDEF;
    return evaluate(&evaluator, literal, use->type);
}

static bool set_fields(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    const IdlDefinition *owner = value->type->definition;
    if (literal->first && literal->kind != IDL_LITERAL_MAP)
        return mismatch(evaluator, literal, value->type);
    if (!spend(evaluator, owner->count * VALUE_COST))
        return false;
    value->count = owner->count;
    value->parts = idl_keep(evaluator->program, g_new0(IdlValue *, value->count));

    for (const IdlLiteral *key = literal->first; key; key = key->next->next) {
        const IdlField *field = find_field(evaluator, key, owner);
        if (!field)
            return false;
        if (owner->kind == IDL_UNION && key != literal->first && !value->parts[field->index])
            return idl_fail(blame(evaluator, key), "a value of union \"%s\" can set only one member", owner->name.text);
        value->parts[field->index] = evaluate_as(evaluator, key->next, field->use);
        if (!value->parts[field->index])
            return false;
    }
    if (owner->kind == IDL_UNION && literal->first)
        return true;
    for (const IdlField *field = owner->fields; field && !evaluator->program->error; field = field->next)
        if (field->literal && !value->parts[field->index])
            value->parts[field->index] = evaluate_as(evaluator, field->literal, field->use);
    return !evaluator->program->error;
}

/* Whether `literal` is another type's way to say "nothing", in a place where Apache's compiler lets that pass. */
static bool is_placeholder(const Evaluator *evaluator, const IdlLiteral *literal, IdlKind kind) {
    bool is_zero = literal->kind == IDL_LITERAL_INTEGER && literal->integer == 0;
    bool is_blank = literal->kind == IDL_LITERAL_STRING && !*literal->text;
    if (idl_is_container(kind))
        return is_zero || is_blank
               || (literal->kind == IDL_LITERAL_NAME
                   && g_strv_contains((const char *const[]){ "null", "NULL", "nil", "None", "empty", NULL },
                                      literal->text));
    return evaluator->is_typedef && (kind <= IDL_DOUBLE ? is_blank : kind <= IDL_BINARY && is_zero);
}

static bool set_value(Evaluator *evaluator, const IdlLiteral *literal, IdlValue *value) {
    IdlKind kind = value->type->kind;
    if (is_placeholder(evaluator, literal, kind)) {
        if (kind == IDL_STRING || kind == IDL_BINARY)
            value->text = "";
        return idl_warn(blame(evaluator, literal), "the value is not of type %s, and is taken as %s", idl_keyword(kind),
                        kind <= IDL_DOUBLE ? "0" : "empty");
    }
    switch (literal->kind) {
    case IDL_LITERAL_INTEGER:
        return set_number(evaluator, literal, literal->integer, value);
    case IDL_LITERAL_DOUBLE:
        return set_real(evaluator, literal, value);
    case IDL_LITERAL_STRING:
        return set_text(evaluator, literal, value);
    case IDL_LITERAL_NAME:
        return set_enumerator(evaluator, literal, value);
    default:
        return (idl_has_fields(kind) ? set_fields : set_contents)(evaluator, literal, value);
    }
}

/* A constant of an enum type may be written as a bare name or a number, which only that type explains. */
static IdlValue *evaluate_reference(Evaluator *evaluator, const IdlDefinition *constant, const IdlType *type) {
    const IdlType *own_type = constant->use->type;
    if (own_type->kind != IDL_ENUM || type->kind == IDL_ENUM)
        return evaluate(evaluator, constant->literal, type);
    IdlValue *value = evaluate(evaluator, constant->literal, own_type);
    if (!value)
        return NULL;
    value->type = type;
    return set_number(evaluator, constant->literal, value->enumerator->number, value) ? value : NULL;
}

static IdlValue *evaluate(Evaluator *evaluator, const IdlLiteral *literal, const IdlType *type) {
    if (evaluator->depth > IDL_MAX_DEPTH) {
        idl_fail(evaluator->outermost, "the value contains itself, or is nested more than %d deep", IDL_MAX_DEPTH);
        return NULL;
    }
    if (!spend(evaluator, VALUE_COST))
        return NULL;

    Evaluator inner = *evaluator;
    inner.depth++;
    const IdlDefinition *constant =
        literal->kind == IDL_LITERAL_NAME ? idl_find(literal->place.file, IDL_SCOPE_CONSTANTS, literal->text) : NULL;
    if (constant) {
        const IdlType *own_type = constant->use->type;
        if (own_type->definition && type->definition && own_type != type) {
            idl_fail(blame(evaluator, literal), "expected a value of type %s, but found one of type %s",
                     type_name(type), type_name(own_type));
            return NULL;
        }
        /* One that is yet to be checked may be at fault itself. */
        if (!inner.reference && constant->value)
            inner.reference = literal;
        return evaluate_reference(&inner, constant, type);
    }
    IdlValue *value = IDL_NEW(evaluator->program, IdlValue);
    value->type = type;
    return set_value(&inner, literal, value) ? value : NULL;
}

static IdlValue *evaluate_outermost(const IdlLiteral *literal, const IdlTypeUse *use) {
    Evaluator evaluator = { .program = literal->place.file->program, .outermost = literal->place };
    return evaluate_as(&evaluator, literal, use);
}

static void evaluate_defaults(const IdlProgram *program, IdlDefinition *owner) {
    for (IdlField *field = owner->fields; field && !program->error; field = field->next)
        if (field->literal)
            field->value = evaluate_outermost(field->literal, field->use);
}

bool idl_evaluate(IdlFile *file) {
    const IdlProgram *program = file->program;
    for (IdlDefinition *definition = file->definitions; definition && !program->error; definition = definition->next) {
        if (definition->literal)
            definition->value = evaluate_outermost(definition->literal, definition->use);
        evaluate_defaults(program, definition);
        for (IdlMethod *method = definition->methods; method; method = method->next)
            evaluate_defaults(program, method->args);
    }
    return !program->error;
}
