/* `spry call`. */
#include "cli/report.h"
#include "cli/target.h"
#include "cli/value/json.h"
#include "cli/value/tables.h"

#include <spry/session.h>
#include <spry/stub.h>

static const char description[] =
    "ADDRESS is HOST:PORT, unix:PATH, or a URL that may name a transport and a protocol.\n"
    "METHOD is a name, or SERVICE:METHOD for a server that multiplexes.\n"
    "ARGS is a JSON object of the arguments by name, @FILE, or - for stdin.\n"
    "A binary in it is base64, {\"text\": \"hello\"} or {\"file\": \"photo.jpg\"}.\n"
    "Calls that are joined by `then` go over one connection, until one fails. In their ARGS,\n"
    "{\"$1\": \"rows.0.id\"} stands for that part of the first call's result.\n"
    "\n"
    "The exit status is 0 for a result, 1 without a usable IDL or file, 2 for a bad command\n"
    "line or argument, 3 for a declared exception, 4 for a server error, 5 for a transport\n"
    "error, and 6 for a timeout.\n"
    "\n"
    "Examples:\n"
    "  spry call 127.0.0.1:9090 add '{\"a\": 1, \"b\": 2}'\n"
    "  spry call 127.0.0.1:9090 mirror @batch.json --idl probe.thrift\n"
    "  spry call 127.0.0.1:9090 noted then add '{\"a\": {\"$1\": \"\"}, \"b\": 2}'\n"
    "  spry call 'thrift+tls://db:9090?transport=header&protocol=compact' Probe:ping -H trace-id:7\n";

static void print_headers(SpryHeaders headers, void *data G_GNUC_UNUSED) {
    for (size_t i = 0; i < headers.len; i++) {
        g_autofree char *name = cli_printable(headers.items[i].name, "");
        g_autofree char *value = cli_printable(headers.items[i].value, "");
        fprintf(stderr, "%s: %s\n", name, value);
    }
}

static void print_thrown(const CliStep *step, const GError *error) {
    for (const IdlField *field = step->method->throws->fields; field; field = field->next) {
        const void *thrown = spry_stub_catch(error, step->table, field->id);
        if (thrown)
            cli_print_value(field->use->type->definition->name.text, field->use->type, thrown);
    }
}

typedef struct {
    const CliTarget *target;
    SpryClient *client;
    SpryCallOptions options;
    SpryArena *arena;
    void **results; /* Of each step. */
} Run;

static bool fill_references(const Run *run, const CliStep *step, GError **error) {
    for (guint i = 0; i < step->references->len; i++) {
        const CliReference *reference = step->references->pdata[i];
        const IdlType *type = run->target->steps[reference->call].method->result->type;
        const void *value = run->results[reference->call];
        const char *why = cli_follow_path(run->target->program, reference->path, &type, &value);
        if (why)
            return cli_fail(error, CLI_EXIT_USAGE, "%s needs \"%s\" from the result of call %zu, but %s", step->name,
                            reference->path, reference->call + 1, why);
        memcpy(reference->target, value, cli_size_of(type));
    }
    return true;
}

static bool call(const Run *run, const CliStep *step, void **result, GError **error) {
    const IdlType *type = step->method->result ? step->method->result->type : NULL;
    *result = type ? cli_allocate(run->target->program, 1, cli_size_of(type)) : NULL;
    if (!spry_stub_call(run->client, &run->options, step->table, step->args, run->arena, *result, error)) {
        print_thrown(step, *error);
        return false;
    }
    if (type)
        cli_print_value(NULL, type, *result);
    else
        puts("null");
    return true;
}

static void call_all(const CliTarget *target, bool shows_headers, GError **error) {
    g_autoptr(SpryClient) client = cli_target_new_client(target, &target->options, error);
    if (!client)
        return;
    g_autoptr(SpryClient) session = target->step_count > 1 ? spry_session_new(client) : NULL;
    g_autoptr(SpryArena) arena = spry_arena_new();
    Run run = {
        .target = target,
        .client = session ? session : client,
        .options = SPRY_CALL_OPTIONS(.headers = &target->headers, .on_headers = shows_headers ? print_headers : NULL),
        .arena = arena,
        .results = cli_allocate(target->program, target->step_count, sizeof(void *)),
    };
    for (size_t i = 0; i < target->step_count; i++) {
        const CliStep *step = &target->steps[i];
        /* A reader sees each result before the next call, and no call follows one whose result was lost. */
        if ((i && fflush(stdout) != 0) || !fill_references(&run, step, error)
            || !call(&run, step, &run.results[i], error))
            return;
    }
}

int cli_call(int argc, char **argv) {
    gboolean shows_headers = false;
    const GOptionEntry entries[] = {
        { "show-headers", 0, 0, G_OPTION_ARG_NONE, &shows_headers, "Print the reply's headers to stderr", NULL },
        { 0 },
    };
    const CliCommand command = {
        .name = "spry call",
        .operands = "ADDRESS METHOD [ARGS] [then METHOD [ARGS]]...",
        .summary = "Calls a method of any Thrift server, and prints the result as JSON.",
        .description = description,
        .entries = entries,
        .takes_method = true,
        .takes_several = true,
    };
    g_auto(CliTarget) target = { 0 };
    g_autoptr(GError) error = NULL;
    if (cli_target_parse(&target, &command, argc, argv, &error) && cli_target_prepare(&target, &error))
        call_all(&target, shows_headers, &error);
    return cli_finish(error);
}
