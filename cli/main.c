/* The `spry` command, which hands its arguments to a subcommand. */
#include "cli/commands.h"

#include <locale.h>
#include <spry/base.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    { "gen", cli_gen, "Generate C from Thrift IDL files" },
    { "check", cli_check, "Name the changes of an IDL that break the wire or old callers" },
    { "call", cli_call, "Call a method of a server, with arguments and result in JSON" },
    { "describe", cli_describe, "Print the IDL that a server offers" },
    { "bench", cli_bench, "Measure the rate and latency of a method under load" },
    { "decode", cli_decode, "Print records, messages or a Parquet footer as JSON" },
    { "encode", cli_encode, "Turn that JSON back into bytes" },
};

static void print_usage(FILE *out) {
    fputs("Usage:\n  spry COMMAND [ARGUMENT...]\n  spry --version\n\nCommands:\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\nFor a command's options, run `spry COMMAND --help`.\n", out);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return CLI_EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("spry " SPRY_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    fprintf(stderr, "spry: unknown command \"%s\"; see `spry --help`\n", argv[1]);
    return CLI_EXIT_USAGE;
}
