/* The subcommands of `spry`. Each takes the arguments from its own name on, and returns the exit status. */
#ifndef SPRY_CLI_COMMANDS_H
#define SPRY_CLI_COMMANDS_H

enum {
    CLI_EXIT_USAGE = 2,
};

int cli_gen(int argc, char **argv);

#endif
