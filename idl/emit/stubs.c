#include "idl/emit/stubs.h"

#include "idl/emit/initializer.h"
#include "idl/emit/signature.h"

/* A method, with the names of the static definitions that serve it. */
typedef struct {
    IdlMethodRow row;
    const char *args_struct; /* NULL if it has no arguments. */
    const char *address;     /* Of its SpryMethod. */
} Stub;

static const char *claim_static(IdlWriter *out, const IdlMethod *method, const char *suffix) {
    return idl_claim(&out->names, idl_format(out->program, "%s_%s", method->c_call, suffix));
}

static void write_invoke(IdlWriter *out, const Stub *stub) {
    IdlProgram *program = out->program;
    GPtrArray *types = idl_array(program), *values = idl_array(program);
    g_ptr_array_add(types, (char *)"SpryCall *");
    g_ptr_array_add(values, (char *)"call");
    for (const IdlField *arg = stub->row.method->args->fields; arg; arg = arg->next) {
        g_ptr_array_add(types, (char *)idl_parameter(program, arg->use, ""));
        g_ptr_array_add(
            values, idl_format(program, "%sargs->%s", idl_has_fields(arg->use->type->kind) ? "&" : "", arg->c_name));
    }
    idl_write(out, "\nstatic void %s(SpryFunction handler, SpryCall *call, const void *decoded%s) {\n",
              stub->row.invoke, stub->args_struct ? "" : " G_GNUC_UNUSED");
    idl_write_list(out, "    typedef void (*typed)(", types, ");\n");
    if (stub->args_struct)
        idl_write(out, "    const %s *args = decoded;\n", stub->args_struct);
    idl_write_list(out, "    ((typed)handler)(", values, ");\n}\n");
}

/* The argument through which a callback gets its result, with a comma after it. */
static const char *result_argument(IdlProgram *program, const IdlTypeUse *result) {
    if (!result)
        return "";
    if (idl_has_fields(result->type->kind))
        return "result, ";
    const char *type = idl_c_type(result);
    const char *zero = idl_is_scalar(result->type)        ? idl_format(program, "(%s)0", type)
                       : result->type->kind == IDL_STRING ? "SPRY_STR(\"\")"
                                                          : idl_format(program, "(%s){ 0 }", type);
    return idl_format(program, "result ? *(const %s *)result : %s, ", type, zero);
}

static void write_complete(IdlWriter *out, const Stub *stub) {
    const IdlMethod *method = stub->row.method;
    g_autoptr(GPtrArray) parameters = g_ptr_array_new();
    g_ptr_array_add(parameters, (char *)"SpryFunction callback, const GError *error");
    g_ptr_array_add(parameters, (char *)(method->result ? "const void *result" : "const void *result G_GNUC_UNUSED"));
    g_ptr_array_add(parameters, (char *)"void *user_data");
    idl_write(out, "\n");
    idl_write_list(out, idl_format(out->program, "static void %s(", stub->row.complete), parameters, ") {\n");
    idl_write(out, "    ((%s)callback)(error, %suser_data);\n}\n", method->c_callback,
              result_argument(out->program, method->result));
}

static Stub write_statics(IdlTables *tables, const IdlMethod *method) {
    IdlWriter *out = tables->out;
    Stub stub = {
        .row.method = method,
        .row.args_table = claim_static(out, method, "args_type"),
        .row.outcome_table = method->is_oneway ? NULL : claim_static(out, method, "outcome_type"),
        .row.invoke = claim_static(out, method, "invoke"),
        .row.complete = claim_static(out, method, "complete"),
    };
    if (method->args->fields) {
        stub.args_struct =
            idl_claim(&out->names, idl_format(out->program, "%sArgs", idl_camel_case(out->program, method->c_call)));
        idl_write(out, "\ntypedef struct {\n");
        idl_write_members(out, method->args, false);
        idl_write(out, "} %s;\n", stub.args_struct);
    }
    idl_write_args_table(tables, method, stub.row.args_table, stub.args_struct);
    if (stub.row.outcome_table)
        idl_write_outcome_table(tables, method, stub.row.outcome_table);
    write_invoke(out, &stub);
    write_complete(out, &stub);
    return stub;
}

static void write_answers(IdlWriter *out, const Stub *stub) {
    const IdlMethod *method = stub->row.method;
    const char *result = !method->result ? "NULL" : idl_has_fields(method->result->type->kind) ? "result" : "&result";
    idl_write(out, "\n");
    idl_declare_reply(out, method, " {\n");
    idl_write(out, "    spry_stub_answer(call, %s, 0, %s);\n}\n", stub->address, result);
    for (const IdlField *thrown = method->throws->fields; thrown; thrown = thrown->next) {
        idl_write(out, "\n");
        idl_declare_throw(out, thrown, " {\n");
        idl_write(out, "    spry_stub_answer(call, %s, %d, exception);\n}\n\n", stub->address, thrown->id);
        idl_declare_catch(out, thrown, " {\n");
        idl_write(out, "    return spry_stub_catch(error, %s, %d);\n}\n", stub->address, thrown->id);
    }
}

/* The body of a client's stub, which gathers its parameters and passes them to `function`, with `rest` after them. */
static void write_request(IdlWriter *out, const Stub *stub, const char *function, const char *rest) {
    IdlProgram *program = out->program;
    if (stub->args_struct) {
        GPtrArray *values = idl_parameter_names(out, stub->row.method);
        for (const IdlField *arg = stub->row.method->args->fields; arg; arg = arg->next)
            if (idl_has_fields(arg->use->type->kind))
                values->pdata[arg->index] = idl_format(program, "*%s", (const char *)values->pdata[arg->index]);
        idl_write_list(out, idl_format(program, "    const %s args = { ", stub->args_struct), values, " };\n");
    }
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_ptr_array_add(values, idl_format(program, "client, options, %s", stub->address));
    g_ptr_array_add(values, (char *)(stub->args_struct ? "&args" : "NULL"));
    g_ptr_array_add(values, (char *)rest);
    idl_write_list(out, idl_format(program, "    return %s(", function), values, ", error);\n}\n");
}

static void write_calls(IdlWriter *out, const Stub *stub) {
    const IdlMethod *method = stub->row.method;
    idl_write(out, "\n");
    idl_declare_call(out, method, " {\n");
    write_request(out, stub, "spry_stub_call",
                  idl_needs_arena(method) ? "arena, result"
                  : method->result        ? "NULL, result"
                                          : "NULL, NULL");
    idl_write(out, "\n");
    idl_declare_async(out, method, " {\n");
    write_request(out, stub, "spry_stub_call_async", "(SpryFunction)callback, user_data");
}

void idl_write_stubs(IdlTables *tables, const IdlDefinition *service) {
    IdlWriter *out = tables->out;
    IdlProgram *program = out->program;
    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(Stub));
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        Stub stub = write_statics(tables, method);
        g_array_append_val(stubs, stub);
    }

    const char *methods = "NULL";
    if (stubs->len) {
        methods =
            idl_claim(&out->names, idl_format(program, "%s_methods", idl_snake_case(program, service->name.text)));
        idl_write(out, "\nstatic const SpryMethod %s[] = {\n", methods);
        for (guint i = 0; i < stubs->len; i++)
            idl_write_method_row(out, service, &g_array_index(stubs, Stub, i).row);
        idl_write(out, "};\n");
    }
    idl_write(out, "\nconst SpryServiceType %s = {\n    .name = \"%s\",\n", service->c_table, service->name.text);
    if (service->base)
        idl_write(out, "    .base = &%s,\n", service->base->c_table);
    idl_write(out, "    .methods = %s,\n    .count = %u,\n    .source = &%s,\n};\n\n", methods, stubs->len,
              service->name.place.file->c_source);
    idl_declare_service_new(out, service, " {\n");
    idl_write(out, "    return spry_stub_service_new(&%s, handlers, data);\n}\n", service->c_table);

    for (guint i = 0; i < stubs->len; i++) {
        Stub *stub = &g_array_index(stubs, Stub, i);
        stub->address = idl_format(program, "&%s[%u]", methods, i);
        if (!stub->row.method->is_oneway)
            write_answers(out, stub);
        write_calls(out, stub);
    }
}
