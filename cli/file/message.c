#include "cli/file/message.h"

#include "cli/report.h"
#include "cli/value/tables.h"
#include "client/config/query.h"
#include "idl/front/loader.h"

static const char own_idl[] = "struct TApplicationException { 1: string message, 2: i32 type }\n"
                              "struct Message {\n"
                              "  1: required string method, 2: required string type, 3: i32 seqid\n"
                              "  4: string transport = 'framed', 5: string protocol = 'binary'\n"
                              "  6: i64 sequence, 7: bool any_order, 8: map<string, string> headers\n"
                              "  9: TApplicationException body\n"
                              "}\n";

enum {
    METHOD = 1,
    TYPE,
    SEQID,
    TRANSPORT,
    PROTOCOL,
    SEQUENCE,
    ANY_ORDER,
    HEADERS,
    BODY
};

/* From SPRY_MESSAGE_CALL on. */
static const char *const type_names[] = { "call", "reply", "exception", "oneway", NULL };

struct CliMessageTypes {
    const CliJob *job;
    IdlProgram *own;
    const IdlType *message, *exception;
    IdlTypeUse *body;    /* The field's type, which changes with each message. */
    GHashTable *results; /* By IdlMethod, the IdlDefinition of its reply. */
    IdlType current;     /* What find_body_type has returned. */
};

CliMessageTypes *cli_message_types_new(const CliJob *job) {
    IdlProgram *own = idl_program_new();
    const IdlFile *file = idl_load_text(own, "message", own_idl, strlen(own_idl), idl_name_table(own));
    const IdlDefinition *exception = file->definitions, *message = exception->next;
    const IdlField *body = g_hash_table_lookup(message->members, "body");
    CliMessageTypes *types = IDL_NEW(own, CliMessageTypes);
    *types =
        (CliMessageTypes){ job, own, message->type, exception->type, body->use, .results = idl_table(own, NULL, NULL) };
    return types;
}

void cli_message_types_free(CliMessageTypes *types) {
    idl_program_free(types->own);
}

static IdlDefinition *result_of(CliMessageTypes *types, const IdlMethod *method) {
    IdlDefinition *result = g_hash_table_lookup(types->results, method);
    if (result)
        return result;
    IdlField *success = IDL_NEW(types->own, IdlField);
    *success = (IdlField){ .name.text = "success", .use = method->result, .next = method->throws->fields };
    result = IDL_NEW(types->own, IdlDefinition);
    *result = (IdlDefinition){
        .kind = IDL_STRUCT,
        .name.text = idl_format(types->own, "%s_result", method->name.text),
        .members = idl_name_table(types->own),
        .fields = method->result ? success : success->next,
    };
    for (IdlField *field = result->fields; field; field = field->next, result->count++)
        g_hash_table_insert(result->members, (char *)field->name.text, field);
    g_hash_table_insert(types->results, (void *)method, result);
    return result;
}

static const IdlMethod *method_of(const IdlDefinition *service, const char *name) {
    const IdlMethod *method = NULL;
    for (; service && !method; service = service->base)
        method = g_hash_table_lookup(service->members, name);
    return method;
}

/* `name` is "add" or "Probe:add". Leaves `*found` NULL if the IDL has no such method. */
static bool find_method(const CliJob *job, char *name, const IdlMethod **found, GError **error) {
    char *colon = strchr(name, ':');
    const char *bare = colon ? colon + 1 : name;
    if (colon)
        *colon = '\0';
    const IdlDefinition *named = NULL, *provider = NULL, *rival = NULL;
    for (guint i = job->program->files->len; i > 0; i--) {
        const IdlFile *file = job->program->files->pdata[i - 1];
        if (colon && !named)
            named = g_hash_table_lookup(file->services, name);
        for (const IdlDefinition *each = file->definitions; each; each = each->next) {
            const IdlMethod *method = each->kind == IDL_SERVICE ? method_of(each, bare) : NULL;
            if (method && !provider)
                provider = each;
            else if (method && method != method_of(provider, bare))
                rival = each;
        }
    }
    named = named ? named : job->service;
    *found = method_of(named ? named : provider, bare);
    return named || !rival
           || cli_fail(error, CLI_EXIT_USAGE, "both %s and %s have the method %s; choose with --service",
                       provider->name.text, rival->name.text, bare);
}

/* NULL with `error` set. */
static IdlType *find_body_type(CliMessageTypes *types, const SpryMessageHeader *header, GError **error) {
    g_autofree char *name = g_strndup(header->name.len ? header->name.data : "", header->name.len);
    const IdlMethod *method = NULL;
    types->current = (IdlType){ .kind = IDL_STRUCT };
    if (header->type == SPRY_MESSAGE_EXCEPTION)
        types->current = *types->exception;
    else if (!find_method(types->job, name, &method, error))
        return NULL;
    if (method)
        types->current.definition = header->type == SPRY_MESSAGE_REPLY ? result_of(types, method) : method->args;
    return &types->current;
}

static SpryNode text_node(int16_t id, SpryStr text) {
    return (SpryNode){ .bytes = { (const uint8_t *)text.data, text.len }, .id = id, .type = SPRY_WIRE_BYTES };
}

static SpryNode number_node(int16_t id, IdlKind kind, int64_t number) {
    SpryNode node = { .id = id, .type = (uint8_t)cli_wire_type(&(IdlType){ .kind = kind }) };
    cli_set_integer(kind, &node, number);
    return node;
}

bool cli_print_message(CliMessageTypes *types, CliMessage *message, SpryArena *arena, bool indents, GError **error) {
    const SpryMessageHeader *header = &message->header;
    const SpryEnvelope *envelope = &message->envelope;
    if (header->type < SPRY_MESSAGE_CALL || header->type > SPRY_MESSAGE_ONEWAY)
        return cli_fail(error, CLI_EXIT_FAILURE, "%d is no type of message", (int)header->type);
    IdlType *body_type = find_body_type(types, header, error);
    if (!body_type || !cli_check_node(body_type, &message->body, envelope->protocol, arena, error))
        return false;
    types->body->type = body_type;

    SpryNode pairs[2 * SPRY_MAX_HEADERS];
    for (size_t i = 0; i < message->headers.len; i++) {
        pairs[2 * i] = text_node(0, message->headers.items[i].name);
        pairs[2 * i + 1] = text_node(0, message->headers.items[i].value);
    }
    SpryNode parts[BODY];
    size_t len = 0;
    parts[len++] = text_node(METHOD, header->name);
    parts[len++] = text_node(TYPE, spry_str(type_names[header->type - SPRY_MESSAGE_CALL]));
    parts[len++] = number_node(SEQID, IDL_I32, header->seqid);
    parts[len++] = text_node(TRANSPORT, spry_str(spry_transport_names[envelope->transport]));
    parts[len++] = text_node(PROTOCOL, spry_str(spry_protocol_names[envelope->protocol]));
    if (envelope->transport == SPRY_TRANSPORT_HEADER && envelope->sequence != (uint32_t)header->seqid)
        parts[len++] = number_node(SEQUENCE, IDL_I64, envelope->sequence);
    if (envelope->any_order)
        parts[len++] = number_node(ANY_ORDER, IDL_BOOL, true);
    if (message->headers.len)
        parts[len++] = (SpryNode){ .parts = pairs, .len = message->headers.len, .id = HEADERS, .type = SPRY_WIRE_MAP };
    message->body.id = BODY;
    parts[len++] = message->body;
    cli_print_node(types->message, &(SpryNode){ .parts = parts, .len = len, .type = SPRY_WIRE_STRUCT }, indents);
    return true;
}

static SpryStr text_of(const SpryNode *node) {
    return node ? (SpryStr){ (const char *)node->bytes.data, node->bytes.len } : SPRY_STR("");
}

static bool choose(const SpryNode *outer, int id, const char *what, const char *const *names, int *choice,
                   GError **error) {
    g_autofree char *name = cli_printable(text_of(cli_find_part(outer, id)), "");
    *choice = cli_choose(what, names, name, error);
    if (*choice < 0)
        (*error)->code = CLI_EXIT_FAILURE; /* It is not the command line that is wrong. */
    return *choice >= 0;
}

static bool read_headers(IdlProgram *scratch, const SpryNode *map, CliMessage *message, GError **error) {
    if (!map || !map->len)
        return true;
    SpryHeaderField *fields = cli_allocate(scratch, map->len, sizeof *fields);
    size_t bytes = 0;
    for (size_t i = 0; i < map->len; i++) {
        fields[i] = (SpryHeaderField){ text_of(&map->parts[2 * i]), text_of(&map->parts[2 * i + 1]) };
        bytes += fields[i].name.len + fields[i].value.len;
    }
    message->headers = (SpryHeaders){ fields, map->len };
    if (message->envelope.transport != SPRY_TRANSPORT_HEADER)
        return cli_fail(error, CLI_EXIT_FAILURE, "headers need the transport \"header\"");
    return (map->len <= SPRY_MAX_HEADERS && bytes <= SPRY_MAX_HEADER_BYTES)
           || cli_fail(error, CLI_EXIT_FAILURE, "the headers are over the limit of 128, or 32 KiB in all");
}

static bool read_envelope(IdlProgram *scratch, const SpryNode *outer, CliMessage *message, GError **error) {
    int type, transport, protocol;
    if (!choose(outer, TYPE, "field type", type_names, &type, error)
        || !choose(outer, TRANSPORT, "field transport", spry_transport_names, &transport, error)
        || !choose(outer, PROTOCOL, "field protocol", spry_protocol_names, &protocol, error))
        return false;
    if (transport == SPRY_TRANSPORT_HTTP)
        return cli_fail(error, CLI_EXIT_FAILURE, "HTTP is not written; the transport \"unframed\" gives its body");
    const SpryNode *seqid = cli_find_part(outer, SEQID), *sequence = cli_find_part(outer, SEQUENCE),
                   *any_order = cli_find_part(outer, ANY_ORDER);
    if (sequence && (sequence->number < 0 || sequence->number > UINT32_MAX))
        return cli_fail(error, CLI_EXIT_FAILURE, "field sequence must be from 0 to 4294967295");
    message->header =
        (SpryMessageHeader){ text_of(cli_find_part(outer, METHOD)), (SpryMessageType)(SPRY_MESSAGE_CALL + type),
                             seqid ? (int32_t)cli_get_integer(IDL_I32, seqid) : 0 };
    message->envelope = (SpryEnvelope){
        .transport = (SpryTransport)transport,
        .protocol = (SpryProtocol)protocol,
        .sequence = (uint32_t)(sequence ? sequence->number : message->header.seqid),
        .any_order = any_order && cli_get_integer(IDL_BOOL, any_order),
    };
    return read_headers(scratch, cli_find_part(outer, HEADERS), message, error);
}

/* The body's type is known only once the rest has been read. */
bool cli_read_message(CliMessageTypes *types, IdlProgram *scratch, json_t *json, CliMessage *message, GError **error) {
    *message = (CliMessage){ 0 };
    if (json_is_object(json) && !json_object_get(json, "method"))
        return cli_fail(error, CLI_EXIT_FAILURE,
                        "a message needs a \"method\"; for records, give --type or --protocol");
    g_autoptr(json_t) body = json_incref(json_object_get(json, "body"));
    if (!body)
        body = json_object();
    json_object_del(json, "body");

    SpryNode outer;
    if (!cli_read_node(scratch, NULL, types->message, json, &outer, error))
        return false;
    for (size_t i = 0; i < outer.len; i++)
        if (outer.parts[i].id == BODY || !cli_field_of(types->message->definition, &outer.parts[i]))
            return cli_fail(error, CLI_EXIT_FAILURE, "the field %d belongs in the \"body\"", outer.parts[i].id);
    const IdlType *type =
        read_envelope(scratch, &outer, message, error) ? find_body_type(types, &message->header, error) : NULL;
    return type && cli_read_node(scratch, "body", type, body, &message->body, error);
}
