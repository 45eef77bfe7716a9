#include "cli/file/job.h"

#include "base/units.h"
#include "cli/report.h"
#include "cli/target.h"
#include "cli/value/nodes.h"
#include "client/config/query.h"
#include "idl/front/loader.h"
#include "idl/model/diagnostic.h"

void cli_job_clear(CliJob *job) {
    g_strfreev(job->operands);
    g_strfreev(job->idl_files);
    g_strfreev(job->include_dirs);
    g_free(job->type_name);
    g_free(job->service_name);
    g_free(job->protocol_name);
    g_free(job->limit_text);
    cli_input_clear(&job->input);
    g_clear_pointer(&job->program, idl_program_free);
}

int cli_choose(const char *what, const char *const *names, const char *name, GError **error) {
    for (int i = 0; names[i]; i++)
        if (g_str_equal(names[i], name))
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)names), *shown = cli_printable(spry_str(name), "");
    cli_fail(error, CLI_EXIT_USAGE, "%s is \"%s\", and must be one of: %s", what, shown, list);
    return -1;
}

static const char *find_misuse(const CliJob *job) {
    if (job->operands && job->operands[1])
        return "it takes one file";
    if (!job->idl_files && (job->type_name || job->service_name || job->include_dirs || job->allows_neg_keys))
        return "--type, --service, --include and --allow-neg-keys go with --idl";
    if (job->service_name && (job->type_name || job->protocol_name || job->is_parquet))
        return "--service is for messages, and --type, --protocol and --parquet are not";
    return NULL;
}

static bool parse(CliJob *job, const CliFileCommand *command, int argc, char **argv, GError **error) {
    const GOptionEntry entries[] = {
        { "idl", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job->idl_files, "Take the names of fields from FILE", "FILE" },
        { "include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &job->include_dirs, "Look for included files in DIR too",
          "DIR" },
        { "allow-neg-keys", 0, 0, G_OPTION_ARG_NONE, &job->allows_neg_keys,
          "Keep the IDL's field ids below 1, as Apache's flag does", NULL },
        { "type", 0, 0, G_OPTION_ARG_STRING, &job->type_name, "The bytes are records of the struct NAME", "NAME" },
        { "protocol", 0, 0, G_OPTION_ARG_STRING, &job->protocol_name,
          "The bytes are records in binary (the default), compact or json", "NAME" },
        { "parquet", 0, 0, G_OPTION_ARG_NONE, &job->is_parquet, "The bytes are the end of a Parquet file", NULL },
        { "service", 0, 0, G_OPTION_ARG_STRING, &job->service_name, "The messages are those of the service NAME",
          "NAME" },
        { "max-message", 0, 0, G_OPTION_ARG_STRING, &job->limit_text, command->limit_help, "SIZE" },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job->operands, NULL, NULL },
        { 0 },
    };
    g_set_prgname(command->name);
    g_autoptr(GOptionContext) context = g_option_context_new("[FILE]");
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->description);
    g_option_context_add_main_entries(context, entries, NULL);
    uint64_t limit = command->default_limit;
    if (!g_option_context_parse(context, &argc, &argv, error)
        || !cli_parse_quantity("--max-message", job->limit_text, SPRY_UNIT_BYTES, INT32_MAX, &limit, error))
        return false;
    job->limit = limit;
    const char *misuse = find_misuse(job);
    if (misuse)
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, misuse);
    return !misuse;
}

static bool choose_format(CliJob *job, const CliFileCommand *command, GError **error) {
    CliInput *input = &job->input;
    if (command->reads_bytes) {
        if (!cli_input_want(input, 1, error)
            || (cli_starts_with(input->pending, "P") && !cli_input_want(input, strlen(CLI_PARQUET_MAGIC), error)))
            return false;
        /* No record or message starts so. The second is an encrypted file, which gets its own error. */
        job->is_parquet |=
            cli_starts_with(input->pending, CLI_PARQUET_MAGIC) || cli_starts_with(input->pending, "PARE");
    }
    if (job->is_parquet)
        job->format = CLI_FORMAT_PARQUET;
    else if (job->type_name || job->protocol_name)
        job->format = CLI_FORMAT_RECORDS;

    int protocol = job->is_parquet ? SPRY_PROTOCOL_COMPACT : SPRY_PROTOCOL_BINARY;
    if (job->protocol_name && (protocol = cli_choose("--protocol", spry_protocol_names, job->protocol_name, error)) < 0)
        return false;
    job->protocol = (SpryProtocol)protocol;
    return !job->is_parquet || protocol == SPRY_PROTOCOL_COMPACT
           || cli_fail(error, CLI_EXIT_USAGE, "a Parquet footer is always in the compact protocol");
}

/* `name` may start with its file's, as in an IDL. Without that it means the outermost definition. */
static const IdlDefinition *find(const CliJob *job, const char *name, bool is_service, GError **error) {
    IdlProgram *program = job->program;
    GHashTable *names = idl_name_table(program);
    for (guint i = program->files->len; i > 0; i--) {
        const IdlFile *file = program->files->pdata[i - 1];
        for (const IdlDefinition *each = file->definitions; each; each = each->next) {
            bool is_type = each->kind != IDL_SERVICE && each->kind != IDL_CONST && idl_has_fields(each->type->kind);
            if (is_service ? each->kind != IDL_SERVICE : !is_type)
                continue;
            if (g_str_equal(name, each->name.text)
                || g_str_equal(name, idl_format(program, "%s.%s", file->stem, each->name.text)))
                return each;
            g_hash_table_add(names, (char *)each->name.text);
        }
    }
    cli_fail(error, CLI_EXIT_USAGE, "the IDL has no %s \"%s\"%s", is_service ? "service" : "struct, union or exception",
             name, idl_suggest(program, name, names));
    return NULL;
}

static bool load_idl(CliJob *job, GError **error) {
    IdlProgram *program = job->program = idl_program_new();
    job->type = cli_bare_type(SPRY_WIRE_STRUCT);
    if (!job->idl_files)
        return true;
    program->allows_neg_keys = job->allows_neg_keys;
    if (!idl_load(program, (const char *const *)job->idl_files, (const char *const *)job->include_dirs))
        return cli_fail(error, CLI_EXIT_FAILURE, "%s", program->error);
    idl_print_renumbered(program, stderr);
    if (job->format == CLI_FORMAT_MESSAGES)
        return !job->service_name || (job->service = find(job, job->service_name, true, error));
    if (job->format == CLI_FORMAT_RECORDS && !job->type_name)
        return cli_fail(error, CLI_EXIT_USAGE, "name the records' struct with --type; messages need no --protocol");
    const IdlDefinition *definition = find(job, job->type_name ? job->type_name : "FileMetaData", false, error);
    job->type = definition ? definition->type : NULL;
    return definition != NULL;
}

bool cli_job_start(CliJob *job, const CliFileCommand *command, int argc, char **argv, GError **error) {
    return parse(job, command, argc, argv, error)
           && cli_input_open(&job->input, job->operands ? *job->operands : NULL, error)
           && choose_format(job, command, error) && load_idl(job, error);
}
