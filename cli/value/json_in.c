/* From JSON to the arguments of a call. */
#include "cli/report.h"
#include "cli/value/reader.h"
#include "cli/value/signature.h"
#include "cli/value/tables.h"
#include "idl/model/diagnostic.h"
#include "wire/codec/json_text.h"
#include "wire/value/uuid.h"

#include <errno.h>
#include <math.h>

enum {
    MAX_INPUT_SIZE = 256 << 20,
    LONGEST_SHOWN = 60, /* Characters of a wrong value or name. */
    MOST_LISTED = 12,   /* Names of fields or enum values. */
};

/* A NULL `path` is stdin. */
static GString *read_input(const char *path, GError **error) {
    FILE *file = path ? fopen(path, "rbe") : stdin;
    g_autoptr(GString) text = g_string_new(NULL);
    char block[BUFSIZ];
    for (size_t len; file && text->len <= MAX_INPUT_SIZE && (len = fread(block, 1, sizeof block, file));)
        g_string_append_len(text, block, (gssize)len);

    const char *name = path ? path : "stdin";
    bool is_read = false;
    if (!file || ferror(file))
        cli_fail(error, CLI_EXIT_FAILURE, "cannot read %s: %s", name, g_strerror(errno));
    else
        is_read = text->len <= MAX_INPUT_SIZE
                  || cli_fail(error, CLI_EXIT_USAGE, "%s is over %d MiB", name, MAX_INPUT_SIZE >> 20);
    if (file && path)
        fclose(file);
    return is_read ? g_steal_pointer(&text) : NULL;
}

static bool is_typed_out(const char *given) {
    return given && *given != '@' && !g_str_equal(given, "-");
}

json_t *cli_load_arguments(const char *given, GError **error) {
    if (!given)
        return json_object();
    g_autoptr(GString) text =
        is_typed_out(given) ? g_string_new(given) : read_input(*given == '@' ? given + 1 : NULL, error);
    if (!text) {
        g_prefix_error(error, "the arguments: ");
        return NULL;
    }

    size_t bom = g_str_has_prefix(text->str, "\xEF\xBB\xBF") ? 3 : 0;
    json_error_t fault;
    json_t *json =
        json_loadb(text->str + bom, text->len - bom, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (json)
        return json;
    enum json_error_code code = json_error_code(&fault);
    const char *advice = "";
    if (code == json_error_invalid_utf8)
        advice = "; write them in UTF-8";
    else if (is_typed_out(given) && code == json_error_invalid_syntax)
        advice = "; give an object such as '{\"a\": 1}', @FILE, or - for stdin";
    cli_fail(error, CLI_EXIT_USAGE, "the arguments are not valid JSON: line %d, column %d: %s%s", fault.line,
             fault.column, fault.text, advice);
    return NULL;
}

bool cli_refuse(CliReader *in, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    const char *place =
        in->path->len ? idl_format(in->program, "%s %s: ", in->method ? "argument" : "field", in->path->str + 1) : "";
    if (!in->method)
        return cli_fail(in->error, CLI_EXIT_FAILURE, "%s%s", place, cause);
    return cli_fail(in->error, CLI_EXIT_USAGE, "%s%s\n  %s", place, cause, cli_signature(in->program, in->method));
}

static const char *shown(CliReader *in, const json_t *json) {
    char *text = idl_keep(in->program, json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    if (g_utf8_strlen(text, -1) <= LONGEST_SHOWN)
        return text;
    *g_utf8_offset_to_pointer(text, LONGEST_SHOWN) = '\0';
    return idl_format(in->program, "%s...", text);
}

static void list_name(GString *list, size_t index, const char *name) {
    if (index <= MOST_LISTED)
        g_string_append_printf(list, "%s%s", index ? ", " : "", index < MOST_LISTED ? name : "...");
}

static const char *member_names(CliReader *in, const IdlDefinition *owner) {
    GString *list = g_string_new(owner->count ? "" : "none");
    size_t index = 0;
    for (const IdlField *field = owner->fields; field; field = field->next)
        list_name(list, index++, field->name.text);
    for (const IdlEnumerator *each = owner->enumerators; each; each = each->next)
        list_name(list, index++, each->name.text);
    return idl_keep(in->program, g_string_free(list, false));
}

static const char *form_of(CliReader *in, const IdlType *type) {
    static const char *const forms[] = {
        [IDL_BOOL] = "true or false",
        [IDL_I8] = "an integer from -128 to 127",
        [IDL_I16] = "an integer from -32768 to 32767",
        [IDL_I32] = "an integer from -2147483648 to 2147483647",
        [IDL_I64] = "an integer",
        [IDL_DOUBLE] = "a number, \"NaN\", \"Infinity\" or \"-Infinity\"",
        [IDL_STRING] = "text in quotes, {\"base64\": \"...\"} or {\"file\": \"PATH\"}",
        [IDL_BINARY] = "base64 in quotes with its padding, {\"text\": \"...\"} or {\"file\": \"PATH\"}",
        [IDL_UUID] = "such as \"00112233-4455-6677-8899-aabbccddeeff\"",
        [IDL_LIST] = "an array",
        [IDL_SET] = "an array",
        [IDL_MAP] = "an array of [key, value] pairs",
        [IDL_STRUCT] = "an object",
        [IDL_EXCEPTION] = "an object",
    };
    if (type->kind == IDL_ENUM)
        return idl_format(in->program, "an i32, or one of: %s", member_names(in, type->definition));
    if (type->kind == IDL_UNION)
        return idl_format(in->program, "an object with exactly one of: %s", member_names(in, type->definition));
    return type->kind == IDL_MAP && cli_has_text_keys(type) ? "an object, or an array of [key, value] pairs"
                                                            : forms[type->kind];
}

bool cli_refuse_value(CliReader *in, const IdlType *type, const json_t *json) {
    const char *advice = "";
    if (type->kind == IDL_ENUM && json_is_string(json))
        advice = idl_suggest(in->program, json_string_value(json), type->definition->members);
    else if (type->kind == IDL_BINARY && json_is_string(json))
        advice = idl_format(in->program, "; write text as {\"text\": %s}", shown(in, json));
    return cli_refuse(in, "expected %s (%s), but found %s%s", cli_type_name(in->program, type), form_of(in, type),
                      shown(in, json), advice);
}

/* NULL unless it is a string with no NUL. */
static const char *word_of(const json_t *json) {
    const char *text = json_string_value(json);
    return text && strlen(text) == json_string_length(json) ? text : NULL;
}

static SprySpan span_of(const json_t *string) {
    return (SprySpan){ (const uint8_t *)json_string_value(string), json_string_length(string) };
}

/* 2.0 and 1e6 are whole numbers too, as long as a double cannot have rounded them. */
static bool find_number(const IdlType *type, const json_t *json, int64_t *number) {
    if (json_is_real(json)) {
        double real = json_real_value(json);
        *number = real > -0x1p53 && real < 0x1p53 ? (int64_t)real : 0;
        return (double)*number == real;
    }
    const IdlEnumerator *named =
        type->kind == IDL_ENUM && word_of(json) ? g_hash_table_lookup(type->definition->members, word_of(json)) : NULL;
    *number = named ? named->number : json_integer_value(json);
    return named || json_is_integer(json);
}

static bool read_integer(const IdlType *type, const json_t *json, void *value) {
    int64_t number, most = INT64_MAX >> (64 - 8 * cli_size_of(type));
    if (!find_number(type, json, &number) || number > most || number < -most - 1)
        return false;
    cli_set_integer(type->kind, value, number);
    return true;
}

static bool read_double(const json_t *json, double *value) {
    if (json_is_number(json))
        *value = json_number_value(json);
    else if (g_strcmp0(word_of(json), "NaN") == 0)
        *value = NAN;
    else if (g_strcmp0(word_of(json), "Infinity") == 0)
        *value = INFINITY;
    else if (g_strcmp0(word_of(json), "-Infinity") == 0)
        *value = -INFINITY;
    else
        return false;
    return true;
}

/* JSON from a pipe or a file may be a server's reply or someone else's work, so it cannot have local files sent. */
static bool read_file(CliReader *in, const char *path, SprySpan *value) {
    if (!in->reads_files)
        return cli_refuse(in, "{\"file\": ...} is read only on the command line, not from @FILE or stdin");
    GString *bytes = read_input(path, in->error);
    if (!bytes) {
        g_prefix_error(in->error, "argument %s: ", in->path->str + 1);
        return false;
    }
    value->len = bytes->len;
    value->data = idl_keep(in->program, g_string_free(bytes, false));
    return true;
}

/* Base64 must have its padding, or much ordinary text would pass for it. */
static bool read_bytes(CliReader *in, IdlKind kind, const json_t *json, SprySpan *value) {
    bool is_base64 = kind == IDL_BINARY;
    if (json_object_size(json) == 1) {
        is_base64 = json_object_get(json, "base64") != NULL;
        json = json_object_get(json, is_base64 ? "base64" : "text");
    }
    if (!json_is_string(json) || (is_base64 && json_string_length(json) % 4))
        return false;
    SprySpan text = span_of(json);
    uint8_t *bytes = cli_allocate(in->program, is_base64 ? SPRY_BASE64_DECODED_ROOM(text.len) : text.len, 1);
    const uint8_t *end = is_base64 ? spry_json_parse_base64(bytes, text) : mempcpy(bytes, text.data, text.len);
    if (end)
        *value = (SprySpan){ bytes, (size_t)(end - bytes) };
    return end != NULL;
}

/* A key is text whatever its type, so 7 and true come in quotes. */
static bool read_key(CliReader *in, const IdlType *type, const char *key, void *value) {
    bool is_bare = type->kind <= IDL_I64 || (type->kind == IDL_ENUM && (*key == '-' || g_ascii_isdigit(*key)));
    g_autoptr(json_t) json = is_bare ? json_loads(key, JSON_DECODE_ANY, NULL) : NULL;
    if (!json)
        json = json_string(key);
    return in->read_part(in, type, json, value);
}

static bool read_entries(CliReader *in, const IdlType *type, json_t *json, SprySpan *map) {
    size_t stride = cli_part_stride(type, in->part_size), mark = in->path->len;
    uint8_t *entry = cli_allocate(in->program, json_object_size(json), stride);
    *map = (SprySpan){ entry, json_object_size(json) };
    for (void *each = json_object_iter(json); each; each = json_object_iter_next(json, each), entry += stride) {
        const char *key = json_object_iter_key(each);
        if (!read_key(in, type->item, key, entry)) {
            g_prefix_error(in->error, "a key in ");
            return false;
        }
        g_autofree char *name = cli_printable(spry_str(key), "");
        g_string_append_printf(in->path, "[\"%s\"]", name);
        if (!in->read_part(in, type->value, json_object_iter_value(each), entry + cli_part_offset(type, in->part_size)))
            return false;
        g_string_truncate(in->path, mark);
    }
    return true;
}

static bool read_element(CliReader *in, const IdlType *type, const json_t *array, size_t index, void *value) {
    size_t mark = in->path->len;
    g_string_append_printf(in->path, "[%zu]", index);
    if (!in->read_part(in, type, json_array_get(array, index), value))
        return false;
    g_string_truncate(in->path, mark);
    return true;
}

static bool read_pair(CliReader *in, const IdlType *type, const json_t *array, size_t index, uint8_t *entry) {
    size_t mark = in->path->len;
    const json_t *pair = json_array_get(array, index);
    g_string_append_printf(in->path, "[%zu]", index);
    if (json_array_size(pair) != 2)
        return cli_refuse(in, "expected a [key, value] pair of %s, but found %s", cli_type_name(in->program, type),
                          shown(in, pair));
    if (!read_element(in, type->item, pair, 0, entry)
        || !read_element(in, type->value, pair, 1, entry + cli_part_offset(type, in->part_size)))
        return false;
    g_string_truncate(in->path, mark);
    return true;
}

static bool read_array(CliReader *in, const IdlType *type, const json_t *json, SprySpan *span) {
    size_t stride = cli_part_stride(type, in->part_size);
    uint8_t *items = cli_allocate(in->program, json_array_size(json), stride);
    *span = (SprySpan){ items, json_array_size(json) };
    for (size_t i = 0; i < span->len; i++)
        if (!(type->kind == IDL_MAP ? read_pair(in, type, json, i, items + i * stride)
                                    : read_element(in, type->item, json, i, items + i * stride)))
            return false;
    return true;
}

bool cli_refuse_name(CliReader *in, const IdlDefinition *owner, const char *name) {
    bool is_args = in->method && owner == in->method->args;
    g_autoptr(json_t) quoted = json_string(name);
    const char *advice = idl_suggest(in->program, name, owner->members);
    if (!*advice && !is_args)
        advice = idl_format(in->program, "; it has: %s", member_names(in, owner));
    return cli_refuse(in, "%s has no %s %s%s", is_args ? in->method->name.text : owner->name.text,
                      is_args ? "argument" : "field", shown(in, quoted), advice);
}

bool cli_refuse_missing(CliReader *in, const IdlField *field) {
    const IdlType *type = field->use->type;
    return cli_refuse(in, "it is missing; expected %s (%s)%s", cli_type_name(in->program, type), form_of(in, type),
                      field->presence == IDL_FIELD_REQUIRED ? "" : ", or null to leave it unset");
}

/* `json` is NULL if the field was left out. */
static bool read_field(CliReader *in, const IdlDefinition *owner, const IdlField *field, json_t *json, void *base) {
    const IdlType *type = field->use->type;
    bool is_required = field->presence == IDL_FIELD_REQUIRED;
    if (json_is_null(json) && !is_required && owner->kind != IDL_UNION)
        return true;
    bool is_expected = is_required || (owner == in->method->args && !field->is_optional_arg);
    if (!json && (field->value || !is_expected)) {
        cli_set_field(owner, field, base, cli_default_of(in->program, field));
        return true;
    }

    size_t mark = in->path->len;
    g_string_append(g_string_append_c(in->path, '.'), field->name.text);
    if (!json)
        return cli_refuse_missing(in, field);
    void *value = cli_allocate(in->program, 1, cli_size_of(type));
    if (!cli_read_value(in, type, json, value))
        return false;
    cli_set_field(owner, field, base, value);
    g_string_truncate(in->path, mark);
    return true;
}

static bool read_fields(CliReader *in, const IdlDefinition *owner, json_t *json, void *base) {
    for (void *each = json_object_iter(json); each; each = json_object_iter_next(json, each))
        if (!g_hash_table_contains(owner->members, json_object_iter_key(each)))
            return cli_refuse_name(in, owner, json_object_iter_key(each));
    bool has_member = owner->kind == IDL_UNION && json_object_size(json);
    for (const IdlField *field = owner->fields; field; field = field->next) {
        json_t *given = json_object_get(json, field->name.text);
        if ((given || !has_member) && !read_field(in, owner, field, given, base))
            return false;
    }
    return true;
}

/* The number in {"$1": "path"}, or 0. In a first call that is just a map. */
static guint64 call_referred_to(const CliReader *in, json_t *json) {
    guint64 number = 0;
    void *member =
        in->method && in->earlier.results->len && json_object_size(json) == 1 ? json_object_iter(json) : NULL;
    if (member && *json_object_iter_key(member) == '$' && word_of(json_object_iter_value(member)))
        g_ascii_string_to_unsigned(json_object_iter_key(member) + 1, 10, 1, G_MAXINT32, &number, NULL);
    return number;
}

static bool read_reference(CliReader *in, const IdlType *type, json_t *json, size_t number, void *value) {
    if (number > in->earlier.results->len)
        return cli_refuse(in, "%s refers to call %zu, which does not come before this one", shown(in, json), number);
    const IdlType *found = in->earlier.results->pdata[number - 1];
    if (!found)
        return cli_refuse(in, "%s refers to call %zu, which has no result", shown(in, json), number);
    const char *path = idl_format(in->program, "%s", word_of(json_object_iter_value(json_object_iter(json))));
    const char *why = cli_follow_path(in->program, path, &found, &(const void *){ NULL });
    if (why)
        return cli_refuse(in, "in %s, %s", shown(in, json), why);
    if (found != type)
        return cli_refuse(in, "expected %s, but %s is %s", cli_type_name(in->program, type), shown(in, json),
                          cli_type_name(in->program, found));
    CliReference *reference = IDL_NEW(in->program, CliReference);
    *reference = (CliReference){ number - 1, path, value };
    g_ptr_array_add(in->earlier.references, reference);
    return true;
}

bool cli_read_value(CliReader *in, const IdlType *type, json_t *json, void *value) {
    size_t number = call_referred_to(in, json);
    if (number)
        return read_reference(in, type, json, number, value);
    switch (type->kind) {
    case IDL_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) || cli_refuse_value(in, type, json);
    case IDL_DOUBLE:
        return read_double(json, value) || cli_refuse_value(in, type, json);
    case IDL_STRING:
    case IDL_BINARY:
        if (json_object_size(json) == 1 && word_of(json_object_get(json, "file")))
            return read_file(in, word_of(json_object_get(json, "file")), value);
        return read_bytes(in, type->kind, json, value) || cli_refuse_value(in, type, json);
    case IDL_UUID:
        return (json_is_string(json) && spry_uuid_parse(span_of(json), value)) || cli_refuse_value(in, type, json);
    case IDL_LIST:
    case IDL_SET:
    case IDL_MAP:
        if (type->kind == IDL_MAP && json_is_object(json) && (cli_has_text_keys(type) || !json_object_size(json)))
            return read_entries(in, type, json, value);
        return json_is_array(json) ? read_array(in, type, json, value) : cli_refuse_value(in, type, json);
    case IDL_STRUCT:
    case IDL_EXCEPTION:
        return json_is_object(json) ? read_fields(in, type->definition, json, value) : cli_refuse_value(in, type, json);
    case IDL_UNION:
        if (!json_is_object(json) || json_object_size(json) > 1)
            return cli_refuse_value(in, type, json);
        return read_fields(in, type->definition, json, value)
               && (((SpryOutcome *)value)->tag || cli_refuse_value(in, type, json));
    default:
        return read_integer(type, json, value) || cli_refuse_value(in, type, json);
    }
}

const void *cli_read_arguments(IdlProgram *program, const IdlMethod *method, const char *given, json_t *json,
                               CliEarlier earlier, GError **error) {
    g_autoptr(GString) path = g_string_new(NULL);
    CliReader in = { program, method, path, is_typed_out(given), earlier, error, cli_read_value, 0 };
    void *args = cli_allocate(program, 1, cli_size_of_fields(method->args));
    bool is_read = json_is_object(json) ? read_fields(&in, method->args, json, args)
                                        : cli_refuse(&in, "expected an object with the arguments by name, but found %s",
                                                     shown(&in, json));
    return is_read ? args : NULL;
}
