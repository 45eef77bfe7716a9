/* `spry check`, which compares two versions of an IDL. */
#include "cli/commands.h"

#include "idl/compat/compat.h"
#include "idl/front/loader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char **files, **include_dirs, **old_include_dirs, **new_include_dirs;
    gboolean allows_neg_keys, is_strict;
} Flags;

static void clear_flags(Flags *flags) {
    g_strfreev(flags->files);
    g_strfreev(flags->include_dirs);
    g_strfreev(flags->old_include_dirs);
    g_strfreev(flags->new_include_dirs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, clear_flags)

static bool parse_flags(Flags *flags, int argc, char **argv) {
    const GOptionEntry entries[] = {
        { "include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->include_dirs, "Look for included files in DIR too",
          "DIR" },
        { "old-include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->old_include_dirs, "As -I, for OLD alone", "DIR" },
        { "new-include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->new_include_dirs, "As -I, for NEW alone", "DIR" },
        { "allow-neg-keys", 0, 0, G_OPTION_ARG_NONE, &flags->allows_neg_keys,
          "Keep field ids below 1, as Apache's flag does", NULL },
        { "strict", 0, 0, G_OPTION_ARG_NONE, &flags->is_strict, "Fail on warnings too", NULL },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->files, NULL, NULL },
        { 0 },
    };
    g_set_prgname("spry check");
    g_autoptr(GOptionContext) context = g_option_context_new("OLD NEW");
    g_option_context_set_summary(context, "Names each change from the IDL file OLD to NEW that breaks the wire or old "
                                          "callers,\nand exits with 7 if there is one.");
    g_option_context_set_description(context, "Example:\n  spry check released/store.thrift store.thrift\n");
    g_option_context_add_main_entries(context, entries, NULL);

    g_autoptr(GError) error = NULL;
    const char *misuse = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        misuse = error->message;
    else if (!flags->files || g_strv_length(flags->files) != 2)
        misuse = "name two IDL files, the old one and then the new one";
    if (misuse)
        fprintf(stderr, "spry check: %s; see `spry check --help`\n", misuse);
    return !misuse;
}

static bool load(IdlProgram *program, const Flags *flags, const char *path, char **own_dirs) {
    GPtrArray *dirs = idl_array(program);
    for (char **dir = own_dirs; dir && *dir; dir++)
        g_ptr_array_add(dirs, *dir);
    for (char **dir = flags->include_dirs; dir && *dir; dir++)
        g_ptr_array_add(dirs, *dir);
    g_ptr_array_add(dirs, NULL);
    program->allows_neg_keys = flags->allows_neg_keys;
    if (!idl_load(program, (const char *const[]){ path, NULL }, (const char *const *)dirs->pdata))
        return false;
    idl_print_renumbered(program, stderr); /* Without the flag, the ids compared are not those written. */
    return true;
}

static int print_verdict(const GArray *findings, bool is_strict) {
    unsigned errors = 0;
    for (guint i = 0; i < findings->len; i++)
        errors += g_array_index(findings, IdlFinding, i).severity == IDL_ERROR;
    unsigned warnings = findings->len - errors;
    idl_print_findings(findings, stdout);
    if (findings->len)
        printf("%u breaking change%s, %u warning%s\n", errors, errors == 1 ? "" : "s", warnings,
               warnings == 1 ? "" : "s");
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "spry check: cannot write the output: %s\n", g_strerror(errno));
        return CLI_EXIT_FAILURE;
    }
    return errors || (is_strict && warnings) ? CLI_EXIT_BREAKING : EXIT_SUCCESS;
}

int cli_check(int argc, char **argv) {
    g_auto(Flags) flags = { 0 };
    if (!parse_flags(&flags, argc, argv))
        return CLI_EXIT_USAGE;

    g_autoptr(IdlProgram) older = idl_program_new(), newer = idl_program_new();
    bool is_loaded = load(older, &flags, flags.files[0], flags.old_include_dirs)
                     && load(newer, &flags, flags.files[1], flags.new_include_dirs);
    g_autoptr(GArray) findings = is_loaded ? idl_compare(older, newer) : NULL;
    if (!findings) {
        fprintf(stderr, "%s\n", older->error ? older->error : newer->error);
        return CLI_EXIT_FAILURE;
    }
    return print_verdict(findings, flags.is_strict);
}
