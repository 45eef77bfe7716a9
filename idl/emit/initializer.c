#include "idl/emit/initializer.h"

#include "base/digits.h"

#include <math.h>
#include <string.h>

/* An initializer is first built as a tree of text, so that its width is known before it is written. */
typedef struct Text Text;
struct Text {
    const char *label; /* What precedes it, such as a designator or a cast. */
    const char *atom;  /* NULL for a list in braces. */
    Text *first, *last, *next;
    size_t width; /* On one line, without the label. */
};

static Text *build_value(IdlProgram *program, const IdlValue *value);

static Text *atom(IdlProgram *program, const char *content) {
    Text *text = IDL_NEW(program, Text);
    *text = (Text){ .label = "", .atom = content, .width = strlen(content) };
    return text;
}

static Text *braces(IdlProgram *program) {
    Text *text = IDL_NEW(program, Text);
    *text = (Text){ .label = "", .width = 2 };
    return text;
}

static Text *add(Text *list, Text *part) {
    *(list->last ? &list->last->next : &list->first) = part;
    list->last = part;
    list->width += strlen(part->label) + part->width + 2;
    return list;
}

static Text *pair(IdlProgram *program, Text *first, Text *second) {
    return add(add(braces(program), first), second);
}

static void add_member(IdlProgram *program, Text *list, const char *name, Text *part) {
    part->label = idl_format(program, ".%s = %s", name, part->label);
    add(list, part);
}

bool idl_is_scalar(const IdlType *type) {
    return type->kind <= IDL_DOUBLE || type->kind == IDL_ENUM;
}

static const char *integer_literal(IdlProgram *program, IdlKind kind, int64_t number) {
    if (kind == IDL_BOOL)
        return number ? "true" : "false";
    if (number == (kind == IDL_I64 ? INT64_MIN : INT32_MIN))
        return kind == IDL_I64 ? "INT64_MIN" : "INT32_MIN";
    if (kind == IDL_I64)
        return idl_format(program, "%sINT64_C(%" G_GINT64_FORMAT ")", number < 0 ? "-" : "", ABS(number));
    return idl_format(program, "%" G_GINT64_FORMAT, number);
}

static const char *double_literal(IdlProgram *program, double number) {
    if (isinf(number)) /* INFINITY would take <math.h>, and its names, into every header. */
        return number < 0 ? "-__builtin_inf()" : "__builtin_inf()";
    SpryDigits digits = spry_shortest_double(number);
    return idl_format(program, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
}

static Text *build_string(IdlProgram *program, IdlKind kind, const char *content) {
    return atom(program, idl_format(program, "{ %s%s, %zu }", kind == IDL_BINARY ? "(const uint8_t *)" : "",
                                    idl_string_literal(program, content), strlen(content)));
}

static Text *build_uuid(IdlProgram *program, const char *digits) {
    GString *bytes = g_string_new("{ {");
    for (; *digits; digits += 2)
        g_string_append_printf(bytes, " 0x%.2s%s", digits, digits[2] ? "," : " } }");
    return atom(program, idl_keep(program, g_string_free(bytes, false)));
}

/* The type of the items of the array that holds a container's contents, or a struct that is held by pointer. */
static const char *element_type(const IdlType *type) {
    return type->kind == IDL_MAP ? type->c_entry : type->item ? type->item->c_name : type->c_name;
}

static Text *build_array(IdlProgram *program, const IdlValue *value) {
    Text *array = braces(program);
    if (!idl_is_container(value->type->kind))
        return add(array, build_value(program, value));
    for (size_t i = 0; i < value->count; i++) {
        Text *item = build_value(program, value->parts[i]);
        add(array, value->type->kind == IDL_MAP ? pair(program, item, build_value(program, value->parts[++i])) : item);
    }
    return array;
}

static Text *build_pointer(IdlProgram *program, const IdlValue *value) {
    if (value->c_storage)
        return atom(program, value->c_storage);
    Text *array = build_array(program, value);
    array->label = idl_format(program, "(const %s[])", element_type(value->type));
    return array;
}

/* `parts` has each field's value. If it is NULL, they have their defaults. Members that are zero are left out. */
static Text *build_struct(IdlProgram *program, const IdlDefinition *owner, IdlValue *const *parts) {
    Text *members = braces(program);
    for (const IdlField *field = owner->fields; field; field = field->next) {
        const IdlValue *value = parts ? parts[field->index] : field->value;
        const IdlDefinition *held = field->use->type->definition;
        if (value) {
            if (field->c_tag)
                add_member(program, members, "which", atom(program, field->c_tag));
            add_member(program, members, field->c_name,
                       field->by_pointer ? build_pointer(program, value) : build_value(program, value));
            if (field->c_flag)
                add_member(program, members, field->c_flag, atom(program, "true"));
        } else if (!field->value && idl_field_has_default(owner, field)) {
            add_member(program, members, field->c_name,
                       held ? atom(program, held->c_init) : build_string(program, IDL_STRING, ""));
        }
    }
    return members;
}

/* Compilers excuse `{ 0 }` from their warnings only at the top, so elsewhere a zero struct names its first member. */
static Text *build_zero(IdlProgram *program, const IdlType *type) {
    if (idl_is_scalar(type)) /* C++ turns no number into an enum by itself. */
        return atom(program, type->kind == IDL_ENUM ? idl_format(program, "(%s)0", type->c_name) : "0");
    if (!idl_has_fields(type->kind))
        return atom(program, type->kind == IDL_UUID ? "{ { 0 } }" : "{ NULL, 0 }");
    const IdlField *first = type->definition->fields;
    Text *members = braces(program);
    if (type->kind == IDL_UNION)
        add_member(program, members, "which", atom(program, type->definition->c_unset));
    else if (first)
        add_member(program, members, first->c_name,
                   first->by_pointer ? atom(program, "NULL") : build_zero(program, first->use->type));
    else
        add(members, atom(program, "0"));
    return members;
}

static Text *build_value(IdlProgram *program, const IdlValue *value) {
    IdlKind kind = value->type->kind;
    if (kind <= IDL_I64)
        return atom(program, integer_literal(program, kind, value->integer));
    if (kind == IDL_DOUBLE)
        return atom(program, double_literal(program, value->real));
    if (kind == IDL_ENUM)
        return atom(program, value->enumerator->c_name);
    if (kind == IDL_UUID)
        return build_uuid(program, value->text);
    if (kind == IDL_STRING || kind == IDL_BINARY)
        return build_string(program, kind, value->text);
    if (idl_has_fields(kind)) {
        Text *members = build_struct(program, value->type->definition, value->parts);
        return members->first ? members : build_zero(program, value->type);
    }
    if (value->count == 0)
        return build_zero(program, value->type);
    return pair(program, build_pointer(program, value),
                atom(program, idl_format(program, "%zu", value->count / (kind == IDL_MAP ? 2 : 1))));
}

static void write_flat(IdlWriter *out, const Text *text) {
    idl_write(out, "%s%s", text->label, text->atom ? text->atom : "{ ");
    for (const Text *part = text->first; part; part = part->next) {
        write_flat(out, part);
        idl_write(out, part->next ? ", " : " }");
    }
}

static void write_text(IdlWriter *out, IdlMargin margin, const Text *text) {
    const char *line = memrchr(out->text->str, '\n', out->text->len), *end = out->text->str + out->text->len;
    size_t column = line ? (size_t)(end - line - 1) : out->text->len;
    if (text->atom || column + strlen(text->label) + text->width + strlen(", \\") <= IDL_COLUMNS) {
        write_flat(out, text);
        return;
    }
    const char *line_end = margin.in_macro ? " \\\n" : "\n";
    IdlMargin inner = { margin.indent + 4, margin.in_macro };
    idl_write(out, "%s{", text->label);
    for (const Text *part = text->first; part; part = part->next) {
        idl_write(out, "%s%*s", line_end, (int)inner.indent, "");
        write_text(out, inner, part);
        idl_write(out, ",");
    }
    idl_write(out, "%s%*s}", line_end, (int)margin.indent, "");
}

void idl_write_value(IdlWriter *out, IdlMargin margin, const IdlValue *value) {
    write_text(out, margin, build_value(out->program, value));
}

void idl_write_defaults(IdlWriter *out, IdlMargin margin, const IdlDefinition *owner) {
    const Text *members = build_struct(out->program, owner, NULL);
    if (!margin.in_macro) {
        write_text(out, margin, members->first ? members : atom(out->program, "{ 0 }"));
    } else if (members->first) { /* C++ reads the macro too. */
        idl_write(out, "SPRY_INIT(%s, ", owner->c_name);
        write_text(out, margin, members);
        idl_write(out, ")");
    } else {
        idl_write(out, "SPRY_ZERO_INIT");
    }
}

static void write_storage(IdlWriter *out, const IdlValue *value, bool define) {
    if (!value)
        return;
    if (!value->c_storage) {
        for (size_t i = 0; i < value->count; i++)
            write_storage(out, value->parts[i], define);
    } else if (define) {
        idl_write(out, "\nconst %s %s[] = ", element_type(value->type), value->c_storage);
        write_text(out, (IdlMargin){ 0 }, build_array(out->program, value));
        idl_write(out, ";\n");
    } else {
        idl_write(out, "\nextern const %s %s[];\n", element_type(value->type), value->c_storage);
    }
}

void idl_write_storage(IdlWriter *out, const IdlDefinition *owner, bool define) {
    for (const IdlField *field = owner->fields; field; field = field->next)
        write_storage(out, field->value, define);
}
