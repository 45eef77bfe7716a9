/* How the commands that call a server fail, and how they show what it sent. */
#ifndef SPRY_CLI_REPORT_H
#define SPRY_CLI_REPORT_H

#include "cli/commands.h"

#include <spry/error.h>
#include <spry/value.h>

/* Sets an error that ends the command with `status`, and returns false. */
bool cli_fail(GError **error, CliExit status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The exit status for any error. */
CliExit cli_status_of(const GError *error);

/* Flushes stdout, prints `error` unless it is NULL, and returns the exit status. */
int cli_finish(const GError *error);

/* Not what could end a line, command a terminal or reverse the direction of the text. */
bool cli_is_shown(gunichar c);

/* Escapes all that is not shown, except the ASCII characters in `kept`. Free it with g_free. */
char *cli_printable(SpryStr text, const char *kept);

#endif
