/* `spry call`. */
#include "cli/report.h"
#include "cli/target.h"
#include "cli/value/json.h"
#include "cli/value/tables.h"

#include <spry/stub.h>

static const char description[] =
    "ADDRESS is HOST:PORT, unix:PATH, or a URL that may name a transport and a protocol.\n"
    "METHOD is a name, or SERVICE:METHOD for a server that multiplexes.\n"
    "ARGS is a JSON object of the arguments by name, @FILE, or - for stdin.\n"
    "A binary in it is base64, {\"text\": \"hello\"} or {\"file\": \"photo.jpg\"}.\n"
    "\n"
    "The exit status is 0 for a result, 1 without a usable IDL or file, 2 for a bad command\n"
    "line or argument, 3 for a declared exception, 4 for a server error, 5 for a transport\n"
    "error, and 6 for a timeout.\n"
    "\n"
    "Examples:\n"
    "  spry call 127.0.0.1:9090 add '{\"a\": 1, \"b\": 2}'\n"
    "  spry call 127.0.0.1:9090 mirror @batch.json --idl probe.thrift\n"
    "  spry call 'thrift+tls://db:9090?transport=header&protocol=compact' Probe:ping -H trace-id:7\n";

static void print_headers(SpryHeaders headers, void *data G_GNUC_UNUSED) {
    for (size_t i = 0; i < headers.len; i++) {
        g_autofree char *name = cli_printable(headers.items[i].name, "");
        g_autofree char *value = cli_printable(headers.items[i].value, "");
        fprintf(stderr, "%s: %s\n", name, value);
    }
}

static void print_thrown(const CliTarget *target, const GError *error) {
    for (const IdlField *field = target->method->throws->fields; field; field = field->next) {
        const void *thrown = spry_stub_catch(error, target->table, field->id);
        if (thrown)
            cli_print_value(field->use->type->definition->name.text, field->use->type, thrown);
    }
}

static void call(const CliTarget *target, bool shows_headers, GError **error) {
    g_autoptr(SpryClient) client = spry_client_new(target->operands[0], &target->options, error);
    if (!client)
        return;
    g_autoptr(SpryArena) arena = spry_arena_new();
    const IdlType *type = target->method->result ? target->method->result->type : NULL;
    void *result = type ? cli_allocate(target->program, 1, cli_size_of(type)) : NULL;
    SpryCallOptions options =
        SPRY_CALL_OPTIONS(.headers = &target->headers, .on_headers = shows_headers ? print_headers : NULL);
    if (!spry_stub_call(client, &options, target->table, target->args, arena, result, error))
        print_thrown(target, *error);
    else if (type)
        cli_print_value(NULL, type, result);
    else
        puts("null");
}

int cli_call(int argc, char **argv) {
    gboolean shows_headers = false;
    const GOptionEntry entries[] = {
        { "show-headers", 0, 0, G_OPTION_ARG_NONE, &shows_headers, "Print the reply's headers to stderr", NULL },
        { 0 },
    };
    const CliCommand command = {
        .name = "spry call",
        .operands = "ADDRESS METHOD [ARGS]",
        .summary = "Calls a method of any Thrift server, and prints the result as JSON.",
        .description = description,
        .entries = entries,
        .takes_method = true,
    };
    g_auto(CliTarget) target = { 0 };
    g_autoptr(GError) error = NULL;
    if (cli_target_parse(&target, &command, argc, argv, &error) && cli_target_prepare(&target, &error))
        call(&target, shows_headers, &error);
    return cli_finish(error);
}
