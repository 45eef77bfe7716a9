#include "cli/target.h"

#include "cli/report.h"
#include "cli/value/json.h"
#include "cli/value/tables.h"
#include "client/client.h"
#include "client/config/address.h"

#include <spry/stub.h>

void cli_target_clear(CliTarget *target) {
    g_strfreev(target->operands);
    g_strfreev(target->idl_files);
    g_strfreev(target->include_dirs);
    g_strfreev(target->header_texts);
    g_free(target->timeout);
    g_free(target->max_message);
    for (size_t i = 0; i < target->step_count; i++)
        json_decref(target->steps[i].json);
    g_clear_pointer(&target->program, idl_program_free);
}

static bool misuse(GError **error, const char *text) {
    g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, text);
    return false;
}

bool cli_parse_quantity(const char *name, const char *text, SpryUnit unit, uint64_t most, uint64_t *value,
                        GError **error) {
    if (!text)
        return true;
    g_autofree char *complaint = g_strdup_printf("%s must be above zero", name);
    return spry_parse_quantity(name, text, unit, most, value, error) && (*value || misuse(error, complaint));
}

static bool parse_headers(CliTarget *target, GError **error) {
    size_t count = target->header_texts ? g_strv_length(target->header_texts) : 0;
    SpryHeaderField *fields = cli_allocate(target->program, count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        char *name = target->header_texts[i], *colon = strchr(name, ':');
        if (!colon || colon == name)
            return misuse(error, "--header takes 'NAME: VALUE'");
        *colon = '\0';
        fields[i] = (SpryHeaderField){ spry_str(g_strstrip(name)), spry_str(g_strstrip(colon + 1)) };
    }
    target->headers = (SpryHeaders){ fields, count };
    return true;
}

/* The client would refuse them too, but cannot say what to type. */
static bool check_carries_headers(const CliTarget *target, GError **error) {
    g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
    SpryClientOptions named = { 0 };
    return !target->headers.len
           || (spry_url_parse(&(SpryUrl){ 0 }, target->operands[0], &named, strings, error)
               && (named.transport == SPRY_TRANSPORT_HEADER || named.transport == SPRY_TRANSPORT_HTTP
                   || misuse(error, "only THeader and HTTP carry a --header: add ?transport=header to the address")));
}

static bool is_then(const char *operand) {
    return operand && g_str_equal(operand, "then");
}

/* The word is never valid as ARGS, and a method may still have that name. */
static bool split_steps(CliTarget *target, const CliCommand *command, GError **error) {
    target->steps = cli_allocate(target->program, g_strv_length(target->operands), sizeof(CliStep));
    for (char **operand = target->operands + 1;; operand++) {
        if (!*operand)
            return misuse(error, target->step_count ? "name a method after `then`" : "name a method after the address");
        CliStep *step = &target->steps[target->step_count++];
        step->name = *operand++;
        if (*operand && !is_then(*operand))
            step->given = *operand++;
        if (!*operand)
            return true;
        if (!is_then(*operand))
            return misuse(error, "the arguments are one JSON object, in single quotes for the shell");
        if (!command->takes_several)
            return misuse(error, "it takes one method");
    }
}

static bool check_operands(CliTarget *target, const CliCommand *command, GError **error) {
    guint count = target->operands ? g_strv_length(target->operands) : 0;
    if (count == 0)
        return misuse(error, "name the server's address, such as 127.0.0.1:9090");
    if (!command->takes_method)
        return count == 1 || misuse(error, "it takes one address");
    if (!split_steps(target, command, error))
        return false;
    if (target->allows_neg_keys && !target->idl_files)
        return misuse(error, "--allow-neg-keys goes with --idl");
    return !target->include_dirs || target->idl_files || misuse(error, "--include goes with --idl");
}

bool cli_target_parse(CliTarget *target, const CliCommand *command, int argc, char **argv, GError **error) {
    /* File names are the one kind of argument that GLib leaves as it is, whatever the locale. */
    const GOptionEntry idl_entries[] = {
        { "idl", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &target->idl_files, "Take the IDL from FILE, not from the server",
          "FILE" },
        { "include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->include_dirs, "Look for included files in DIR too",
          "DIR" },
        { "allow-neg-keys", 0, 0, G_OPTION_ARG_NONE, &target->allows_neg_keys,
          "Keep the IDL's field ids below 1, as Apache's flag does", NULL },
        { 0 },
    };
    const GOptionEntry entries[] = {
        { "timeout", 't', 0, G_OPTION_ARG_STRING, &target->timeout, "Give up on a call after TIME (30s)", "TIME" },
        { "header", 'H', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->header_texts,
          "Send a header, over THeader or HTTP; may be repeated", "NAME:VALUE" },
        { "max-message", 0, 0, G_OPTION_ARG_STRING, &target->max_message, "The largest request or reply (64MiB)",
          "SIZE" },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &target->operands, NULL, NULL },
        { 0 },
    };
    g_set_prgname(command->name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->description);
    g_option_context_add_main_entries(context, command->entries, NULL);
    if (command->takes_method)
        g_option_context_add_main_entries(context, idl_entries, NULL);
    g_option_context_add_main_entries(context, entries, NULL);

    target->program = idl_program_new();
    uint64_t timeout_ms = 0, max_message = 0;
    bool is_parsed =
        g_option_context_parse(context, &argc, &argv, error) && check_operands(target, command, error)
        && parse_headers(target, error) && check_carries_headers(target, error)
        && cli_parse_quantity("--timeout", target->timeout, SPRY_UNIT_DURATION, INT32_MAX, &timeout_ms, error)
        && cli_parse_quantity("--max-message", target->max_message, SPRY_UNIT_BYTES, INT32_MAX, &max_message, error);
    target->options =
        SPRY_CLIENT_OPTIONS(.timeout_ms = (uint32_t)timeout_ms, .max_message = max_message, .max_retries = SPRY_NONE);
    return is_parsed;
}

bool cli_target_reflect(const CliTarget *target, SpryArena *arena, SpryIdl *idl, GError **error) {
    g_autoptr(SpryClient) client = spry_client_new(target->operands[0], &target->options, error);
    if (!client)
        return false;
    g_autoptr(GError) failure = NULL;
    if (spry_stub_call(client, &SPRY_CALL_OPTIONS(.headers = &target->headers), &spry_reflect_method, "", arena, idl,
                       &failure))
        return true;

    static const char advice[] = "start it with --reflection if it is a spry server, or give its IDL file to "
                                 "`spry call` or `spry bench` with --idl FILE";
    g_autofree char *cause = cli_printable(spry_str(failure->message), "");
    if (spry_error_exception_type(failure) == SPRY_EXCEPTION_UNKNOWN_METHOD)
        return cli_fail(error, CLI_EXIT_FAILURE, "the server does not offer its IDL; %s", advice);
    if (spry_error_not_run(failure))
        return cli_fail(error, cli_status_of(failure), "cannot get the server's IDL: %s", cause);
    /* Some servers drop a connection that names an unknown method. */
    return cli_fail(error, cli_status_of(failure), "cannot get the server's IDL: %s\nIf it has no reflection, %s",
                    cause, advice);
}

static bool load_catalog(const CliTarget *target, CliCatalog *catalog, GError **error) {
    target->program->allows_neg_keys = target->allows_neg_keys;
    if (target->idl_files)
        return cli_catalog_from_files(catalog, target->program, target->idl_files, target->include_dirs, error);
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryIdl idl;
    return cli_target_reflect(target, arena, &idl, error)
           && cli_catalog_from_server(catalog, target->program, &idl, error);
}

static bool take_service_of_address(CliTarget *target, GError **error) {
    g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
    SpryClientOptions named = { 0 };
    if (!spry_url_parse(&(SpryUrl){ 0 }, target->operands[0], &named, strings, error))
        return false;
    if (named.service)
        target->options.service = idl_format(target->program, "%s", named.service);
    return true;
}

/* A client has one prefix for all its calls. */
static bool find_method(CliTarget *target, const CliCatalog *catalog, CliStep *step, const char *service,
                        GError **error) {
    const char *owner;
    step->method = cli_find_method(catalog, step->name, &service, &owner, error);
    if (!step->method)
        return false;
    if (step != target->steps && g_strcmp0(service, target->options.service) != 0)
        return cli_fail(error, CLI_EXIT_USAGE,
                        "%s and %s differ in the service that they name, and one command calls only one",
                        target->steps->name, step->name);
    target->options.service = service;
    step->table = cli_method_table(target->program, step->method);
    step->table->service = owner;
    return true;
}

bool cli_target_prepare(CliTarget *target, GError **error) {
    CliStep *end = target->steps + target->step_count;
    for (CliStep *step = target->steps; step < end; step++)
        if (!(step->json = cli_load_arguments(step->given, error)))
            return false;
    CliCatalog catalog;
    if (!take_service_of_address(target, error) || !load_catalog(target, &catalog, error))
        return false;

    const char *service = target->options.service;
    GPtrArray *results = idl_array(target->program);
    for (CliStep *step = target->steps; step < end; step++) {
        if (!find_method(target, &catalog, step, service, error))
            return false;
        step->references = idl_array(target->program);
        step->args = cli_read_arguments(target->program, step->method, step->given, step->json,
                                        (CliEarlier){ results, step->references }, error);
        g_clear_pointer(&step->json, json_decref);
        if (!step->args)
            return false;
        g_ptr_array_add(results, step->method->result ? step->method->result->type : NULL);
    }
    return true;
}

SpryClient *cli_target_new_client(const CliTarget *target, const SpryClientOptions *options, GError **error) {
    SpryClient *client = spry_client_new(target->operands[0], options, error);
    if (client && !target->idl_files)
        client->dispatcher->fleet.backends.is_proven = true;
    return client;
}
