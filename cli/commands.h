/* The subcommands of `spry`. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef SPRY_CLI_COMMANDS_H
#define SPRY_CLI_COMMANDS_H

typedef enum {
    CLI_EXIT_FAILURE = 1, /* Such as a bad IDL file, or a server that does not offer its IDL. */
    CLI_EXIT_USAGE = 2,
    CLI_EXIT_THROWN = 3,
    CLI_EXIT_SERVER = 4,
    CLI_EXIT_TRANSPORT = 5,
    CLI_EXIT_TIMEOUT = 6,
    CLI_EXIT_BREAKING = 7,
    CLI_EXIT_TRUNCATED = 8,
    CLI_EXIT_SIGNAL = 128, /* Plus its number. */
} CliExit;

int cli_gen(int argc, char **argv);
int cli_check(int argc, char **argv);
int cli_call(int argc, char **argv);
int cli_describe(int argc, char **argv);
int cli_bench(int argc, char **argv);
int cli_decode(int argc, char **argv);
int cli_encode(int argc, char **argv);

#endif
