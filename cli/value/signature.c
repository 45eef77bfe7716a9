#include "cli/value/signature.h"

enum {
    LONGEST_TYPE = 200, /* Through typedefs, a type's name can double with each line. */
};

static void append_type(GString *out, const IdlType *type) {
    if (out->len > LONGEST_TYPE) {
        g_string_append(out, "...");
        return;
    }
    g_string_append(out, type->definition ? type->definition->name.text : idl_keyword(type->kind));
    if (!type->item)
        return;
    append_type(g_string_append_c(out, '<'), type->item);
    if (type->kind == IDL_MAP)
        append_type(g_string_append(out, ", "), type->value);
    g_string_append_c(out, '>');
}

const char *cli_type_name(IdlProgram *program, const IdlType *type) {
    GString *out = g_string_new(NULL);
    append_type(out, type);
    return idl_keep(program, g_string_free(out, false));
}

static void append_fields(IdlProgram *program, GString *out, const IdlField *first) {
    g_string_append_c(out, '(');
    for (const IdlField *field = first; field; field = field->next)
        g_string_append_printf(out, "%s%s %s%s", field->is_optional_arg ? "optional " : "",
                               cli_type_name(program, field->use->type), field->name.text, field->next ? ", " : "");
    g_string_append_c(out, ')');
}

const char *cli_signature(IdlProgram *program, const IdlMethod *method) {
    GString *out = g_string_new(method->is_oneway ? "oneway " : "");
    g_string_append_printf(out, "%s %s", method->result ? cli_type_name(program, method->result->type) : "void",
                           method->name.text);
    append_fields(program, out, method->args->fields);
    if (method->throws->fields)
        append_fields(program, g_string_append(out, " throws "), method->throws->fields);
    return idl_keep(program, g_string_free(out, false));
}
