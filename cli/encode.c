/* `spry encode`. */
#include "cli/file/message.h"
#include "cli/report.h"
#include "wire/frame/framing.h"

#include <endian.h>
#include <unistd.h>

static const CliFileCommand command = {
    .name = "spry encode",
    .summary = "Turns the JSON of `spry decode` into Thrift records, messages or a Parquet footer.",
    .description = "It reads JSON objects from FILE or stdin, one after the other, and writes bytes to stdout.\n"
                   "With --type or --protocol they are records, and with --parquet one footer. Otherwise they\n"
                   "are messages, which name their own transport and protocol.\n"
                   "\n"
                   "The exit status is 0 for success, 1 for bad JSON or without a usable IDL or file, 2 for a\n"
                   "bad command line, and 8 if the input ends within an object.\n"
                   "\n"
                   "Examples:\n"
                   "  spry encode --idl log.thrift --type Entry --protocol compact entries.json > entries.bin\n"
                   "  echo '{\"method\": \"ping\", \"type\": \"call\"}' | spry encode > request.bin\n",
    .limit_help = "The largest JSON object (256MiB)",
    .default_limit = 256 << 20,
};

typedef struct {
    CliInput *input;
    size_t start, limit;
    GError *error;
} Feed;

/* Stops after each closing brace, so that Jansson takes nothing of the next object. */
static size_t feed_json(void *buffer, size_t room, void *data) {
    Feed *feed = data;
    CliInput *input = feed->input;
    if (feed->error || !cli_input_want(input, 1, &feed->error) || !input->pending.len)
        return 0;
    size_t len = MIN(room, input->pending.len);
    const uint8_t *brace = memchr(input->pending.data, '}', len);
    len = brace ? (size_t)(brace + 1 - input->pending.data) : len;
    if (input->offset + len - feed->start > feed->limit) {
        cli_fail(&feed->error, CLI_EXIT_FAILURE, "it is over the --max-message of %zu bytes", feed->limit);
        return 0;
    }
    memcpy(buffer, input->pending.data, len);
    cli_input_pass_text(input, len);
    return len;
}

/* Something is pending, on the line `*line`. After a syntax error, that is the error's line. */
static json_t *load_object(CliJob *job, size_t *line, GError **error) {
    uint8_t first = *job->input.pending.data;
    if (first != '{') {
        cli_fail(error, CLI_EXIT_FAILURE, "expected a JSON object%s",
                 first == '['    ? "; give an array's items one after the other, as `jq '.[]'` does"
                 : first >= 0xfe ? " in UTF-8, but found UTF-16"
                                 : "");
        return NULL;
    }
    Feed feed = { &job->input, job->input.offset, job->limit, NULL };
    json_error_t fault;
    json_t *json =
        json_load_callback(feed_json, &feed, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (json)
        return json;
    if (feed.error) {
        g_propagate_error(error, feed.error);
        return NULL;
    }
    *line += (size_t)MAX(fault.line, 1) - 1;
    cli_fail(error, job->input.at_end && !job->input.pending.len ? CLI_EXIT_TRUNCATED : CLI_EXIT_FAILURE,
             "it is not valid JSON: %s%s", fault.text,
             json_error_code(&fault) == json_error_invalid_utf8 ? "; write it in UTF-8" : "");
    return NULL;
}

static bool refuse_fault(const SpryFault *fault, GError **error) {
    if (fault->cause == SPRY_FAULT_OVER_MAX_DEPTH)
        return cli_fail(error, CLI_EXIT_FAILURE, "it is nested more than %d deep", SPRY_MAX_NODE_DEPTH);
    return cli_fail(error, CLI_EXIT_FAILURE, "%s", spry_fault_text(fault).text);
}

static bool write_nodes(SpryProtocol protocol, const SpryNode *root, SpryBuffer *bytes, GError **error) {
    SpryWriter out = { .buffer = bytes };
    return spry_node_codec(protocol)->write(&out, root) || refuse_fault(&out.fault, error);
}

static bool write_message(const CliMessage *message, SpryBuffer *bytes, GError **error) {
    const SpryEnvelope *envelope = &message->envelope;
    SpryBuffer body = { 0 };
    SpryFault fault = { .cause = SPRY_FAULT_NO_MEMORY };
    bool is_written =
        write_nodes(envelope->protocol, &message->body, &body, error)
        && (((envelope->protocol != SPRY_PROTOCOL_JSON || spry_buffer_append(&body, "]", 1))
             && spry_frame_write(bytes, envelope, &message->header, NULL, &(SpryBytes){ body.data, body.len }, &fault)
             && spry_frame_seal(bytes, envelope, message->headers))
            || refuse_fault(&fault, error));
    spry_buffer_clear(&body);
    return is_written;
}

static bool encode_object(const CliJob *job, CliMessageTypes *types, json_t *json, SpryBuffer *bytes, GError **error) {
    g_autoptr(IdlProgram) scratch = idl_program_new();
    if (job->format == CLI_FORMAT_MESSAGES) {
        CliMessage message;
        return cli_read_message(types, scratch, json, &message, error) && write_message(&message, bytes, error);
    }
    SpryNode root;
    return cli_read_node(scratch, NULL, job->type, json, &root, error)
           && write_nodes(job->protocol, &root, bytes, error);
}

static void encode_all(CliJob *job, SpryBuffer *bytes, GError **error) {
    CliInput *input = &job->input;
    g_autoptr(CliMessageTypes) types = cli_message_types_new(job);
    size_t count = 0;
    for (; cli_input_pass_space(input, error) && input->pending.len; count++) {
        size_t line = input->lines + 1;
        g_autoptr(json_t) json = load_object(job, &line, error);
        bytes->len = 0;
        if (json && count && job->format == CLI_FORMAT_PARQUET)
            cli_fail(error, CLI_EXIT_FAILURE, "a Parquet footer is one object, and this is a second");
        if (*error || !encode_object(job, types, json, bytes, error)) {
            g_prefix_error(error, "%s:%zu: ", input->name, line);
            return;
        }
        fwrite(bytes->data, 1, bytes->len, stdout);
    }
    if (*error || job->format != CLI_FORMAT_PARQUET)
        return;
    if (!count) {
        cli_fail(error, CLI_EXIT_TRUNCATED, "%s holds no footer", input->name);
        return;
    }
    fwrite(&(uint32_t){ htole32((uint32_t)bytes->len) }, sizeof(uint32_t), 1, stdout);
    fputs(CLI_PARQUET_MAGIC, stdout);
}

int cli_encode(int argc, char **argv) {
    g_auto(CliJob) job = { 0 };
    g_autoptr(GError) error = NULL;
    SpryBuffer bytes = { 0 };
    if (!cli_job_start(&job, &command, argc, argv, &error))
        return cli_finish(error);
    if (isatty(STDOUT_FILENO) && job.protocol != SPRY_PROTOCOL_JSON)
        cli_fail(&error, CLI_EXIT_USAGE, "the bytes are not for a terminal; redirect them to a file or a pipe");
    else
        encode_all(&job, &bytes, &error);
    spry_buffer_clear(&bytes);
    return cli_finish(error);
}
