/* `spry describe`. */
#include "cli/report.h"
#include "cli/target.h"
#include "cli/value/signature.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may well end at a terminal, so only a file gets the exact bytes. */
static void print_text(SpryBytes text) {
    struct stat output;
    if (!text.len)
        return;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode)) {
        fwrite(text.data, 1, text.len, stdout);
    } else {
        g_autofree char *printable = cli_printable((SpryStr){ (const char *)text.data, text.len }, "\n\t");
        fputs(printable, stdout);
    }
    if (text.data[text.len - 1] != '\n')
        putchar('\n');
}

/* Nothing is parsed, so this works with IDL that is newer than the command. */
static void print_files(const SpryIdl *idl, GError **error) {
    if (!idl->files.len)
        cli_fail(error, CLI_EXIT_FAILURE, "the server's stubs carry no IDL");
    for (size_t i = 0; i < idl->files.len; i++) {
        g_autofree char *name = cli_printable(idl->files.items[i].name, "");
        if (idl->files.len > 1)
            printf("%s// ==> %s <==\n", i ? "\n" : "", name);
        if (idl->files.items[i].allow_neg_keys)
            puts("// Compile this with --allow-neg-keys.");
        print_text(idl->files.items[i].text);
    }
}

static void print_methods(IdlProgram *program, const IdlDefinition *service) {
    if (service->base)
        print_methods(program, service->base);
    for (const IdlMethod *method = service->methods; method; method = method->next)
        printf("  %s\n", cli_signature(program, method));
}

static void print_services(IdlProgram *program, const SpryIdl *idl, GError **error) {
    CliCatalog catalog;
    if (!cli_catalog_from_server(&catalog, program, idl, error))
        return;
    for (guint i = 0; i < catalog.services->len; i++) {
        const CliService *service = catalog.services->pdata[i];
        printf("%s%s%s\n", i ? "\n" : "", service->name, service->definition ? "" : " (the server has no IDL for it)");
        if (service->definition)
            print_methods(program, service->definition);
    }
}

int cli_describe(int argc, char **argv) {
    gboolean lists = false;
    const GOptionEntry entries[] = {
        { "list", 'l', 0, G_OPTION_ARG_NONE, &lists, "List the services, with a line for each method", NULL },
        { 0 },
    };
    const CliCommand command = {
        .name = "spry describe",
        .operands = "ADDRESS",
        .summary = "Prints the IDL of a spry server that runs with --reflection.",
        .description = "ADDRESS and the exit status are as for `spry call`.\n"
                       "\n"
                       "Examples:\n"
                       "  spry describe 127.0.0.1:9090 > probe.thrift\n"
                       "  spry describe unix:/run/app.sock --list\n",
        .entries = entries,
    };
    g_auto(CliTarget) target = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryIdl idl;
    if (cli_target_parse(&target, &command, argc, argv, &error) && cli_target_reflect(&target, arena, &idl, &error)) {
        if (lists)
            print_services(target.program, &idl, &error);
        else
            print_files(&idl, &error);
    }
    return cli_finish(error);
}
