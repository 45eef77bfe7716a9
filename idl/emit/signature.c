#include "idl/emit/signature.h"

const char *idl_c_type(const IdlTypeUse *use) {
    return use->definition ? use->definition->c_name : use->type->c_name;
}

const char *idl_parameter(IdlProgram *program, const IdlTypeUse *use, const char *name) {
    if (idl_has_fields(use->type->kind))
        return idl_format(program, "const %s *%s", idl_c_type(use), name);
    return idl_format(program, "%s%s%s", idl_c_type(use), *name ? " " : "", name);
}

GPtrArray *idl_parameter_names(IdlWriter *out, const IdlMethod *method) {
    static const char *const own[] = { "call",  "client",   "options",   "arena", "result",
                                       "error", "callback", "user_data", "args" };
    g_auto(IdlNames) scope = { out->program, .outer = &out->names };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        idl_claim(&scope, own[i]);
    GPtrArray *names = idl_array(out->program);
    for (const IdlField *arg = method->args->fields; arg; arg = arg->next)
        g_ptr_array_add(names, (char *)idl_claim(&scope, arg->c_name));
    return names;
}

bool idl_needs_arena(const IdlMethod *method) {
    IdlKind kind = method->result ? method->result->type->kind : IDL_BOOL;
    return kind >= IDL_STRING && kind != IDL_UUID && kind != IDL_ENUM;
}

void idl_write_members(IdlWriter *out, const IdlDefinition *owner, bool with_docs) {
    const char *indent = owner->kind == IDL_UNION ? "        " : "    ";
    for (const IdlField *field = owner->fields; field; field = field->next) {
        idl_write_doc(out, indent, with_docs ? field->doc : NULL);
        idl_write(out, field->by_pointer ? "%sconst %s *%s;\n" : "%s%s %s;\n", indent, idl_c_type(field->use),
                  field->c_name);
        if (field->c_flag)
            idl_write(out, "%sbool %s;\n", indent, field->c_flag);
    }
}

static void add(GPtrArray *parameters, const char *parameter) {
    g_ptr_array_add(parameters, (char *)parameter);
}

static GPtrArray *starting_with(IdlWriter *out, const char *first) {
    GPtrArray *parameters = idl_array(out->program);
    add(parameters, first);
    return parameters;
}

static GPtrArray *add_arguments(IdlWriter *out, GPtrArray *parameters, const IdlMethod *method) {
    const GPtrArray *names = idl_parameter_names(out, method);
    for (const IdlField *arg = method->args->fields; arg; arg = arg->next)
        add(parameters, idl_parameter(out->program, arg->use, names->pdata[arg->index]));
    return parameters;
}

static GPtrArray *client_parameters(IdlWriter *out, const IdlMethod *method) {
    GPtrArray *parameters = starting_with(out, "SpryClient *client");
    add(parameters, "const SpryCallOptions *options");
    return add_arguments(out, parameters, method);
}

static void declare(IdlWriter *out, const char *before, const char *name, const char *after,
                    const GPtrArray *parameters, const char *tail) {
    idl_write_list(out, idl_format(out->program, "%s%s%s(", before, name, after), parameters,
                   idl_format(out->program, ")%s", tail));
}

void idl_declare_handler(IdlWriter *out, const IdlMethod *method, const char *tail) {
    declare(out, "    void (*", method->c_member, ")", add_arguments(out, starting_with(out, "SpryCall *call"), method),
            tail);
}

void idl_declare_service_new(IdlWriter *out, const IdlDefinition *service, const char *tail) {
    GPtrArray *parameters = starting_with(out, idl_format(out->program, "const %s *handlers", service->c_name));
    add(parameters, "void *data");
    declare(out, "SpryService *", service->c_new, "", parameters, tail);
}

void idl_declare_reply(IdlWriter *out, const IdlMethod *method, const char *tail) {
    GPtrArray *parameters = starting_with(out, "SpryCall *call");
    if (method->result)
        add(parameters, idl_parameter(out->program, method->result, "result"));
    declare(out, "void ", method->c_reply, "", parameters, tail);
}

void idl_declare_throw(IdlWriter *out, const IdlField *thrown, const char *tail) {
    GPtrArray *parameters = starting_with(out, "SpryCall *call");
    add(parameters, idl_parameter(out->program, thrown->use, "exception"));
    declare(out, "void ", thrown->c_throw, "", parameters, tail);
}

void idl_declare_call(IdlWriter *out, const IdlMethod *method, const char *tail) {
    GPtrArray *parameters = client_parameters(out, method);
    if (idl_needs_arena(method))
        add(parameters, "SpryArena *arena");
    if (method->result)
        add(parameters, idl_format(out->program, "%s *result", idl_c_type(method->result)));
    add(parameters, "GError **error");
    declare(out, "bool ", method->c_call, "", parameters, tail);
}

void idl_declare_callback(IdlWriter *out, const IdlMethod *method, const char *tail) {
    GPtrArray *parameters = starting_with(out, "const GError *error");
    if (method->result)
        add(parameters, idl_parameter(out->program, method->result, "result"));
    add(parameters, "void *user_data");
    declare(out, "typedef void (*", method->c_callback, ")", parameters, tail);
}

void idl_declare_async(IdlWriter *out, const IdlMethod *method, const char *tail) {
    GPtrArray *parameters = client_parameters(out, method);
    add(parameters, idl_format(out->program, "%s callback", method->c_callback));
    add(parameters, "void *user_data");
    add(parameters, "GError **error");
    declare(out, "bool ", method->c_async, "", parameters, tail);
}

void idl_declare_catch(IdlWriter *out, const IdlField *thrown, const char *tail) {
    declare(out, idl_parameter(out->program, thrown->use, ""), thrown->c_catch, "",
            starting_with(out, "const GError *error"), tail);
}
