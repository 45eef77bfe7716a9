#include "cli/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Its codes are exit statuses, and its messages may have several lines. */
static GQuark own_domain(void) {
    return g_quark_from_static_string("spry-cli");
}

bool cli_fail(GError **error, CliExit status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(own_domain(), (int)status, format, args));
    va_end(args);
    return false;
}

CliExit cli_status_of(const GError *error) {
    if (error->domain == own_domain())
        return (CliExit)error->code;
    if (error->domain != SPRY_ERROR)
        return error->domain == G_OPTION_ERROR ? CLI_EXIT_USAGE : CLI_EXIT_FAILURE;
    if (spry_error_exception_type(error) != SPRY_EXCEPTION_NONE)
        return CLI_EXIT_SERVER;
    switch (error->code) {
    case SPRY_ERROR_OPTION:
        return CLI_EXIT_USAGE;
    case SPRY_ERROR_THROWN:
        return CLI_EXIT_THROWN;
    case SPRY_ERROR_APPLICATION:
        return CLI_EXIT_SERVER;
    case SPRY_ERROR_PROTOCOL: /* The arguments are too deep or too large, or else the reply cannot be read. */
        return spry_error_not_run(error) ? CLI_EXIT_USAGE : CLI_EXIT_TRANSPORT;
    case SPRY_ERROR_TRANSPORT:
    case SPRY_ERROR_LOGIN:
        return CLI_EXIT_TRANSPORT;
    case SPRY_ERROR_TIMEOUT:
        return CLI_EXIT_TIMEOUT;
    default:
        return CLI_EXIT_FAILURE;
    }
}

int cli_finish(const GError *error) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write the output: %s\n", g_get_prgname(), g_strerror(errno));
        return CLI_EXIT_FAILURE;
    }
    if (!error)
        return EXIT_SUCCESS;
    g_autofree char *message = cli_printable(spry_str(error->message), error->domain == own_domain() ? "\n" : "");
    if (error->domain == G_OPTION_ERROR)
        fprintf(stderr, "%s: %s; see `%s --help`\n", g_get_prgname(), message, g_get_prgname());
    else
        fprintf(stderr, "%s: %s\n", g_get_prgname(), message);
    return (int)cli_status_of(error);
}

bool cli_is_shown(gunichar c) {
    GUnicodeType kind = g_unichar_type(c);
    return g_unichar_isprint(c) && kind != G_UNICODE_LINE_SEPARATOR && kind != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *cli_printable(SpryStr text, const char *kept) {
    GString *out = g_string_sized_new(text.len);
    for (size_t i = 0; i < text.len;) {
        const char *at = text.data + i;
        gunichar c = g_utf8_get_char_validated(at, (gssize)(text.len - i));
        bool is_valid = g_unichar_validate(c);
        size_t len = is_valid ? (size_t)(g_utf8_next_char(at) - at) : 1;
        if (is_valid && (cli_is_shown(c) || strchr(kept, *at)))
            g_string_append_len(out, at, (gssize)len);
        else if (len == 1)
            g_string_append_printf(out, "\\x%02x", (guchar)*at);
        else
            g_string_append_printf(out, "\\u{%x}", c);
        i += len;
    }
    return g_string_free(out, false);
}
