/* `spry decode`. */
#include "cli/file/message.h"
#include "cli/report.h"
#include "wire/frame/framing.h"

#include <endian.h>
#include <unistd.h>

static const CliFileCommand command = {
    .name = "spry decode",
    .summary = "Prints Thrift records, captured messages or a Parquet file's footer as JSON.",
    .description = "It reads FILE or stdin. With --type or --protocol the bytes are records, and otherwise\n"
                   "messages in any transport and protocol. A Parquet file is known by its start.\n"
                   "A field that no --idl names is printed with its id and its type.\n"
                   "\n"
                   "The exit status is 0 for success, 1 for corrupt bytes or without a usable IDL or file,\n"
                   "2 for a bad command line, and 8 if the input ends within a record or a message.\n"
                   "\n"
                   "Examples:\n"
                   "  spry decode --idl log.thrift --type Entry --protocol compact entries.bin\n"
                   "  spry decode --idl parquet.thrift trips.parquet\n"
                   "  spry decode capture.bin\n",
    .limit_help = "The largest record, message or footer (64MiB)",
    .default_limit = SPRY_DEFAULT_MAX_MESSAGE,
    .reads_bytes = true,
};

typedef struct {
    CliJob *job;
    CliInput *input;
    SpryArena *arena; /* Holds one record's nodes. */
    bool indents;
} Decoder;

/* The budget lets every byte of the largest record be a node, also while only a part of the record has come. */
static SpryReader reader_of(const Decoder *decoder, SpryBytes bytes) {
    spry_arena_clear(decoder->arena);
    return spry_reader(bytes, decoder->arena, spry_decode_budget(0, decoder->job->limit));
}

static bool refuse_fault(const SpryReader *in, CliExit status, size_t offset, GError **error) {
    if (in->fault.cause == SPRY_FAULT_OVER_MAX_DEPTH)
        return cli_fail(error, status, "it is nested more than %d deep, at byte %zu", SPRY_MAX_NODE_DEPTH, offset);
    if (in->fault.cause == SPRY_FAULT_TRUNCATED)
        return cli_fail(error, status, "it is truncated, at byte %zu", offset);
    if (in->fault.cause == SPRY_FAULT_SIZE_BEYOND_END)
        return cli_fail(error, status, "a size calls for %" G_GUINT64_FORMAT " bytes and %zu are left, at byte %zu",
                        in->wanted, spry_reader_left(in), offset);
    return cli_fail(error, status, "%s, at byte %zu", spry_fault_text(&in->fault).text, offset);
}

static bool refuse_size(const Decoder *decoder, GError **error) {
    return cli_fail(error, CLI_EXIT_FAILURE, "it is over the --max-message of %zu bytes", decoder->job->limit);
}

static bool print(const Decoder *decoder, SpryNode *root, GError **error) {
    if (!cli_check_node(decoder->job->type, root, decoder->job->protocol, decoder->arena, error))
        return false;
    cli_print_node(decoder->job->type, root, decoder->indents);
    return true;
}

/* Passes the record only if it is sound. */
static bool decode_record(const Decoder *decoder, GError **error) {
    CliInput *input = decoder->input;
    for (size_t limit = decoder->job->limit;;) {
        SpryReader in = reader_of(decoder, (SpryBytes){ input->pending.data, MIN(input->pending.len, limit) });
        SpryNode root;
        bool is_read = spry_node_codec(decoder->job->protocol)->read(&in, &root);
        size_t used = (size_t)(in.at - input->pending.data);
        if (is_read) {
            if (!print(decoder, &root, error))
                return false;
            cli_input_pass(input, used);
            return true;
        }
        if (!spry_reader_wants_more(&in))
            return refuse_fault(&in, CLI_EXIT_FAILURE, input->offset + used, error);
        if (input->pending.len >= limit || used + in.wanted > limit)
            return refuse_size(decoder, error);
        if (input->at_end)
            return refuse_fault(&in, CLI_EXIT_TRUNCATED, input->offset + used, error);
        if (!cli_input_read(input, error))
            return false;
    }
}

static void advise(GError **error, const char *advice) {
    char *message = g_strconcat((*error)->message, "\n", advice, NULL);
    g_free((*error)->message);
    (*error)->message = message;
}

static void decode_records(const Decoder *decoder, GError **error) {
    CliInput *input = decoder->input;
    bool is_text = decoder->job->protocol == SPRY_PROTOCOL_JSON;
    for (size_t number = 1; is_text ? cli_input_pass_space(input, error) : cli_input_want(input, 1, error); number++) {
        if (!input->pending.len)
            return;
        if (decode_record(decoder, error))
            continue;
        g_prefix_error(error, "%s: record %zu, from byte %zu: ", input->name, number, input->offset);
        if (number == 1 && cli_status_of(*error) == CLI_EXIT_FAILURE && !is_text)
            advise(error, decoder->job->protocol == SPRY_PROTOCOL_COMPACT
                              ? "If it is not in the compact protocol, try --protocol binary."
                              : "If it is not in the binary protocol, try --protocol compact.");
        return;
    }
}

static bool decode_footer(const Decoder *decoder, GError **error) {
    CliInput *input = decoder->input;
    struct {
        uint32_t len;
        char magic[4];
    } end = { 0 };
    if (!cli_input_read_tail(input, decoder->job->limit + sizeof end, error))
        return false;
    size_t before = input->pending.len - MIN(input->pending.len, sizeof end);
    if (input->pending.len >= sizeof end)
        memcpy(&end, input->pending.data + before, sizeof end);
    if (memcmp(end.magic, "PARE", sizeof end.magic) == 0)
        return cli_fail(error, CLI_EXIT_FAILURE, "it is encrypted");
    if (memcmp(end.magic, CLI_PARQUET_MAGIC, sizeof end.magic) != 0)
        return cli_fail(error, CLI_EXIT_TRUNCATED, "the file does not end in PAR1, so it is truncated or not Parquet");
    size_t len = le32toh(end.len);
    if (len > input->offset + before)
        return cli_fail(error, CLI_EXIT_FAILURE, "its length of %zu bytes is more than the file has", len);
    if (len > decoder->job->limit)
        return refuse_size(decoder, error);

    /* The signature of a file with encrypted columns may follow the struct. */
    SpryReader in = reader_of(decoder, (SpryBytes){ input->pending.data + before - len, len });
    SpryNode root;
    if (!spry_compact_nodes.read(&in, &root))
        return refuse_fault(&in, CLI_EXIT_FAILURE, input->offset + (size_t)(in.at - input->pending.data), error);
    return print(decoder, &root, error);
}

static bool has_only_closing(const SpryReader *in, SpryProtocol protocol) {
    for (const uint8_t *at = in->at; at != in->end; at++)
        if (protocol != SPRY_PROTOCOL_JSON || !(g_ascii_isspace(*at) || *at == ']'))
            return false;
    return true;
}

/* `start` is the offset of the message in the file. */
static bool decode_frame(const Decoder *decoder, CliMessageTypes *types, const SpryFrame *frame, size_t start,
                         GError **error) {
    SpryProtocol protocol = frame->envelope.protocol;
    CliMessage message = { .envelope = frame->envelope, .headers = frame->headers };
    SpryReader in = reader_of(decoder, frame->message);
    if (!spry_codec(protocol)->read_header(&in, &message.header)
        || !spry_node_codec(protocol)->read(&in, &message.body))
        return refuse_fault(&in, CLI_EXIT_FAILURE, start + (size_t)(in.at - frame->message.data), error);
    if (!has_only_closing(&in, protocol))
        return cli_fail(error, CLI_EXIT_FAILURE, "%zu bytes follow its end within its frame", spry_reader_left(&in));
    return cli_print_message(types, &message, decoder->arena, decoder->indents, error);
}

static bool scan(CliInput *input, SpryScanner *scanner, SpryFrame *frame, GError **error) {
    for (;;) {
        scanner->at_end = input->at_end;
        SpryScan result = spry_frame_scan(scanner, input->pending, frame);
        if (result == SPRY_SCAN_COMPLETE || result == SPRY_SCAN_FILLER)
            return true;
        if (result == SPRY_SCAN_REFUSED)
            return cli_fail(error, CLI_EXIT_FAILURE, "%s", spry_scanner_refusal(scanner));
        if (result == SPRY_SCAN_PARTIAL && input->at_end)
            return cli_fail(error, CLI_EXIT_TRUNCATED, "it is truncated, at byte %zu",
                            input->offset + input->pending.len);
        if (result == SPRY_SCAN_PARTIAL && !cli_input_read(input, error))
            return false;
    }
}

/* Each message has a scanner of its own, so a file may mix transports, and requests with replies. */
static bool decode_message(const Decoder *decoder, CliMessageTypes *types, GError **error) {
    CliInput *input = decoder->input;
    if (!cli_input_want(input, strlen("HTTP"), error))
        return false;
    bool is_response = cli_starts_with(input->pending, "HTTP");
    SpryScanner scanner = {
        .max_message = decoder->job->limit,
        .max_decoded = decoder->job->limit,
        .reads_replies = is_response,
        .transport = SPRY_TRANSPORT_HTTP,
    };
    SpryFrame frame;
    bool is_sound = scan(input, &scanner, &frame, error);
    if (is_sound && frame.message.len) {
        /* What had to be unpacked is not in the file, and its offsets count from its own start. */
        size_t within = (uintptr_t)frame.message.data - (uintptr_t)input->pending.data;
        is_sound = decode_frame(decoder, types, &frame, within < frame.size ? input->offset + within : 0, error);
    }
    if (is_sound)
        cli_input_pass(input, frame.size);
    spry_scanner_next(&scanner);
    return is_sound;
}

/* White space may follow only text, since the length of a very large frame starts with such a byte too. */
static void decode_messages(const Decoder *decoder, GError **error) {
    CliInput *input = decoder->input;
    g_autoptr(CliMessageTypes) types = cli_message_types_new(decoder->job);
    bool is_text = cli_starts_with(input->pending, "\xef"); /* A byte order mark. */
    for (size_t number = 1; is_text ? cli_input_pass_space(input, error) : cli_input_want(input, 1, error); number++) {
        if (!input->pending.len)
            return;
        is_text = g_ascii_isgraph(*input->pending.data);
        if (decode_message(decoder, types, error))
            continue;
        g_prefix_error(error, "%s: message %zu, from byte %zu: ", input->name, number, input->offset);
        if (number == 1 && cli_status_of(*error) != CLI_EXIT_USAGE)
            advise(error, "If these are records, and not messages, give --protocol binary, compact or json.");
        return;
    }
}

int cli_decode(int argc, char **argv) {
    g_auto(CliJob) job = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryArena) arena = spry_arena_new();
    const Decoder decoder = { &job, &job.input, arena, isatty(STDOUT_FILENO) };
    if (!cli_job_start(&job, &command, argc, argv, &error))
        return cli_finish(error);
    if (job.format == CLI_FORMAT_MESSAGES)
        decode_messages(&decoder, &error);
    else if (job.format == CLI_FORMAT_RECORDS)
        decode_records(&decoder, &error);
    else if (!decode_footer(&decoder, &error))
        g_prefix_error(&error, "%s: the Parquet footer: ", job.input.name);
    return cli_finish(error);
}
