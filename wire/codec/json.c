/* Apache's JSON protocol, which has no specification but its implementations:
 *
 *   message   [1,"name",type,seqid,STRUCT]        list, set   ["i32",2,7,8]
 *   struct    {"1":{"i32":5},"2":{"str":"a"}}     map         ["i32","tf",2,{"7":1,"8":0}]
 *
 * A struct or container that is a map's key stands bare, which is not JSON: no JSON library can serve here.
 *
 * The reader takes what any of Apache's libraries writes, and what people type: whitespace, a byte order mark, `true`
 * and `false`, and any number with or without quotes. The writer keeps to what all of those libraries read. */
#include "wire/codec/json_text.h"
#include "wire/value/uuid.h"

#include <errno.h>
#include <math.h>

#define SPRY_TEXT_PROTOCOL

enum {
    VERSION = 1,
    LONGEST_NUMBER = 400, /* Holds any double that is written without an exponent. */
    STEP = 64,            /* Holds a field header, with any scalar or container header after it. */
    STRUCT_END = '}',
};

static const char type_names[][4] = {
    [SPRY_WIRE_BOOL] = "tf", [SPRY_WIRE_I8] = "i8",   [SPRY_WIRE_DOUBLE] = "dbl", [SPRY_WIRE_I16] = "i16",
    [SPRY_WIRE_I32] = "i32", [SPRY_WIRE_I64] = "i64", [SPRY_WIRE_BYTES] = "str",  [SPRY_WIRE_STRUCT] = "rec",
    [SPRY_WIRE_MAP] = "map", [SPRY_WIRE_SET] = "set", [SPRY_WIRE_LIST] = "lst",   [SPRY_WIRE_UUID] = "uid",
};

static void skip_space(SpryReader *in) {
    while (in->at != in->end && g_ascii_isspace(*in->at))
        in->at++;
}

static void skip_byte_order_mark(SpryReader *in) {
    if (spry_reader_left(in) >= 3 && memcmp(in->at, "\xef\xbb\xbf", 3) == 0)
        in->at += 3;
}

/* Reads `mark` if it is next. */
static bool take(SpryReader *in, char mark) {
    skip_space(in);
    bool found = in->at != in->end && *in->at == (uint8_t)mark;
    in->at += found;
    return found;
}

static bool expect(SpryReader *in, char mark) {
    return take(in, mark) || spry_fault(&in->fault, in->at == in->end ? SPRY_FAULT_TRUNCATED : SPRY_FAULT_BAD_JSON);
}

static bool ends_item(int mark) {
    return mark == ',' || mark == ']' || mark == '}';
}

static bool read_mark(SpryReader *in, char mark) {
    if (expect(in, mark))
        return true;
    return in->at != in->end && ends_item(mark) && ends_item(*in->at) && spry_fault(&in->fault, SPRY_FAULT_BAD_COUNT);
}

/* Copies a number or a word, since the input has no NUL at which GLib would stop. */
static bool read_word(SpryReader *in, char word[LONGEST_NUMBER + 1]) {
    bool quoted = take(in, '"');
    size_t len = 0;
    for (; in->at != in->end; in->at++) {
        char next = (char)*in->at;
        if (!g_ascii_isalnum(next) && next != '-' && next != '+' && next != '.') {
            word[len] = '\0';
            return len ? !quoted || expect(in, '"') : spry_fault(&in->fault, SPRY_FAULT_BAD_JSON);
        }
        if (len == LONGEST_NUMBER)
            return spry_fault(&in->fault, SPRY_FAULT_BAD_NUMBER);
        word[len++] = next;
    }
    return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
}

static bool read_integer(SpryReader *in, int64_t max, int64_t *value) {
    char word[LONGEST_NUMBER + 1], *end;
    if (!read_word(in, word))
        return false;
    errno = 0;
    *value = g_ascii_strtoll(word, &end, 10);
    return (!*end && !errno && *value <= max && *value >= -max - 1) || spry_fault(&in->fault, SPRY_FAULT_BAD_NUMBER);
}

static bool read_i8(SpryReader *in, int8_t *value) {
    int64_t wide;
    if (!read_integer(in, INT8_MAX, &wide))
        return false;
    *value = (int8_t)wide;
    return true;
}

static bool read_i16(SpryReader *in, int16_t *value) {
    int64_t wide;
    if (!read_integer(in, INT16_MAX, &wide))
        return false;
    *value = (int16_t)wide;
    return true;
}

static bool read_i32(SpryReader *in, int32_t *value) {
    int64_t wide;
    if (!read_integer(in, INT32_MAX, &wide))
        return false;
    *value = (int32_t)wide;
    return true;
}

static bool read_i64(SpryReader *in, int64_t *value) {
    return read_integer(in, INT64_MAX, value);
}

static bool read_bool(SpryReader *in, bool *value) {
    char word[LONGEST_NUMBER + 1];
    if (!read_word(in, word))
        return false;
    *value = g_str_equal(word, "1") || g_str_equal(word, "true");
    return *value || g_str_equal(word, "0") || g_str_equal(word, "false")
           || spry_fault(&in->fault, SPRY_FAULT_BAD_NUMBER);
}

/* GLib knows both "Infinity" and "NaN" and Python's bare inf and nan. It also knows hexadecimal, which is refused. */
static bool read_double(SpryReader *in, double *value) {
    char word[LONGEST_NUMBER + 1], *end;
    if (!read_word(in, word))
        return false;
    *value = g_ascii_strtod(word, &end);
    bool overflows = errno == ERANGE && isinf(*value);
    return (!*end && !overflows && !strpbrk(word, "xX")) || spry_fault(&in->fault, SPRY_FAULT_BAD_NUMBER);
}

static bool read_string(SpryReader *in, SpryJsonString *string) {
    return expect(in, '"') && spry_json_read_string(in, string);
}

/* Leaves the escapes in. */
static bool read_bytes(SpryReader *in, SprySpan *span) {
    SpryJsonString string;
    if (!read_string(in, &string))
        return false;
    *span = string.spelling;
    return true;
}

static bool read_uuid(SpryReader *in, SpryUuid *value) {
    SprySpan text;
    return read_bytes(in, &text) && (spry_uuid_parse(text, value) || spry_fault(&in->fault, SPRY_FAULT_BAD_UUID));
}

/* Reads a type's name and the `mark` after it. */
static bool read_type(SpryReader *in, SpryWireType *wire_type, char mark) {
    SprySpan name;
    if (!read_bytes(in, &name))
        return false;
    *wire_type = SPRY_WIRE_INVALID;
    if (name.len && name.len < sizeof *type_names && name.data[0]) {
        char padded[sizeof *type_names] = "";
        memcpy(padded, name.data, name.len);
        for (size_t i = 0; i < G_N_ELEMENTS(type_names); i++)
            if (memcmp(type_names[i], padded, sizeof padded) == 0)
                *wire_type = (SpryWireType)i;
    }
    return expect(in, mark);
}

static bool read_struct(SpryReader *in) {
    in->first_field = true;
    return expect(in, '{');
}

/* Closes the previous field first. */
static bool read_field(SpryReader *in, int16_t *id, SpryWireType *wire_type) {
    bool first = in->first_field;
    in->first_field = false;
    if (!first && !expect(in, '}'))
        return false;
    *wire_type = SPRY_WIRE_STOP;
    if (take(in, '}'))
        return true;
    if ((first || expect(in, ',')) && read_i16(in, id))
        return expect(in, ':') && expect(in, '{') && read_type(in, wire_type, ':');
    /* Most likely a field's name, where its id belongs. */
    return in->fault.cause == SPRY_FAULT_BAD_NUMBER && spry_fault(&in->fault, SPRY_FAULT_BAD_JSON);
}

static bool read_list(SpryReader *in, SpryShape *shape) {
    return expect(in, '[') && read_type(in, &shape->item, ',') && read_i32(in, (int32_t *)&shape->count);
}

static bool read_map(SpryReader *in, SpryShape *shape) {
    return expect(in, '[') && read_type(in, &shape->item, ',') && read_type(in, &shape->value, ',')
           && read_i32(in, (int32_t *)&shape->count) && expect(in, ',') && expect(in, '{');
}

/* A digit, and the mark that parts it from its neighbour. */
static size_t least_size(SpryWireType wire_type) {
    return wire_type > SPRY_WIRE_INVALID ? 2 : 0;
}

static bool decode_bytes(SpryReader *in, SpryKind kind, SprySpan *span);

#include "wire/codec/decoder.h"

static bool copy_unescaped(SpryReader *in, const SpryJsonString *string, SprySpan *span) {
    uint8_t *copy = allocate(in, string->len + 1);
    if (!copy)
        return false;
    spry_json_unescape(copy, string);
    copy[string->len] = '\0';
    *span = (SprySpan){ copy, string->len };
    return true;
}

static bool decode_bytes(SpryReader *in, SpryKind kind, SprySpan *span) {
    SpryJsonString string;
    if (!read_string(in, &string))
        return false;
    if (kind == SPRY_KIND_STRING)
        return copy_unescaped(in, &string, span);

    /* Some JSON libraries escape the slashes of base64. */
    SprySpan text = string.spelling;
    if (string.len != text.len && !copy_unescaped(in, &string, &text))
        return false;
    uint8_t *bytes = allocate(in, SPRY_BASE64_DECODED_ROOM(text.len));
    if (!bytes)
        return false;
    uint8_t *end = spry_json_parse_base64(bytes, text);
    if (!end)
        return spry_fault(&in->fault, SPRY_FAULT_BAD_BASE64);
    *end = '\0';
    *span = (SprySpan){ bytes, (size_t)(end - bytes) };
    return true;
}

/* The name keeps its escapes, which no name from an IDL file needs. */
static bool read_header(SpryReader *in, SpryMessageHeader *header) {
    int32_t version;
    int8_t type;
    skip_byte_order_mark(in);
    if (!expect(in, '[') || !read_i32(in, &version))
        return false;
    if (version != VERSION)
        return spry_fault(&in->fault, SPRY_FAULT_BAD_VERSION);
    if (!expect(in, ',') || !read_bytes(in, (SprySpan *)&header->name) || !expect(in, ',') || !read_i8(in, &type))
        return false;
    header->type = (uint8_t)type;
    return expect(in, ',') && read_i32(in, &header->seqid) && expect(in, ',');
}

/* Space after the value, such as a file's last newline, belongs to it. A message's closing bracket does not. */
static bool read_value(SpryReader *in, const SpryType *type, void *value) {
    skip_byte_order_mark(in);
    if (!decode_struct(in, type, value))
        return false;
    skip_space(in);
    return true;
}

static uint8_t *put_mark(uint8_t *at, char mark) {
    *at = (uint8_t)mark;
    return at + 1;
}

static uint8_t *put_word(uint8_t *at, const char *word) {
    return spry_put_raw(at, word, strlen(word));
}

static uint8_t *put_i64(uint8_t *at, int64_t value) {
    return at + g_snprintf((char *)at, sizeof "-9223372036854775808", "%" G_GINT64_FORMAT, value);
}

#define put_bool put_i64
#define put_i8(at, value) put_i64(at, *(const int8_t *)(value))
#define put_i16 put_i64
#define put_i32 put_i64
#define put_struct(at) put_mark(at, '{')

/* With 17 digits, which give every finite double back exactly. A NaN loses its sign and payload. */
static uint8_t *put_double(uint8_t *at, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (isfinite(value))
        return put_word(at, g_ascii_dtostr(digits, sizeof digits, value));
    return put_word(at, isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
}

static uint8_t *put_uuid(uint8_t *at, const SpryUuid *value) {
    return put_mark(spry_uuid_put(put_mark(at, '"'), value), '"');
}

/* Writes a type's name and the `mark` after it. */
static uint8_t *put_type(uint8_t *at, SpryWireType wire_type, char mark) {
    return put_mark(put_mark(put_word(put_mark(at, '"'), type_names[wire_type]), '"'), mark);
}

/* Precedes a field or a map's entry. No value ends in an opening brace. */
static uint8_t *put_comma_unless_first(uint8_t *at) {
    return at[-1] == '{' ? at : put_mark(at, ',');
}

static uint8_t *put_field(uint8_t *at, int16_t previous_id G_GNUC_UNUSED, int16_t id, SpryWireType wire_type) {
    at = put_i16(put_mark(put_comma_unless_first(at), '"'), id);
    return put_type(put_word(at, "\":{"), wire_type, ':');
}

static uint8_t *put_bool_field(uint8_t *at, int16_t previous_id, int16_t id, bool value) {
    return put_bool(put_field(at, previous_id, id, SPRY_WIRE_BOOL), value);
}

static uint8_t *put_list(uint8_t *at, SpryShape shape) {
    return put_i64(put_type(put_mark(at, '['), shape.item, ','), shape.count);
}

static uint8_t *put_map(uint8_t *at, SpryShape shape) {
    at = put_type(put_type(put_mark(at, '['), shape.item, ','), shape.value, ',');
    return put_word(put_i64(at, shape.count), ",{");
}

static uint8_t *encode_mark(SpryWriter *out, uint8_t *at, char mark);
static uint8_t *encode_bytes(SpryWriter *out, uint8_t *at, SpryKind kind, const SprySpan *span);
static uint8_t *encode_key(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type, const void *key);

#include "wire/codec/encoder.h"

static uint8_t *encode_mark(SpryWriter *out, uint8_t *at, char mark) {
    at = at ? make_room(out, at, 1) : NULL;
    return at ? put_mark(at, mark) : NULL;
}

static uint8_t *encode_bytes(SpryWriter *out, uint8_t *at, SpryKind kind, const SprySpan *span) {
    /* What is too large even unescaped is refused before it is measured. */
    at = check_span(out, span) ? make_room(out, put_mark(at, '"'), span->len) : NULL;
    if (!at)
        return NULL;
    bool is_text = kind == SPRY_KIND_STRING;
    at = make_room(out, at, is_text ? spry_json_escaped_size(*span) : SPRY_BASE64_ENCODED_ROOM(span->len));
    if (!at)
        return NULL;
    return encode_mark(out, is_text ? spry_json_put_text(at, *span) : spry_json_put_base64(at, *span), '"');
}

/* Numbers and bools gain quotes, unless they have them already. */
static uint8_t *encode_key(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type, const void *key) {
    bool quote = kind == SPRY_KIND_DOUBLE ? isfinite(*(const double *)key) : spry_wire_type(type) < SPRY_WIRE_BYTES;
    at = make_room(out, at, STEP);
    if (!at)
        return NULL;
    at = put_comma_unless_first(at);
    at = encode_value(out, quote ? put_mark(at, '"') : at, kind, type, key);
    return encode_mark(out, quote ? encode_mark(out, at, '"') : at, ':');
}

static bool write_header(SpryWriter *out, const SpryMessageHeader *header) {
    uint8_t *at = extend(out, STEP + SPRY_JSON_ESCAPE_SIZE * header->name.len);
    if (!at)
        return false;
    at = put_word(put_i32(put_mark(at, '['), VERSION), ",\"");
    at = put_word(spry_json_put_name(at, *(const SprySpan *)&header->name), "\",");
    at = put_mark(put_i32(at, header->type), ',');
    out->in_message = true;
    return commit(out, put_mark(put_i32(at, header->seqid), ','));
}

static bool write_value(SpryWriter *out, const SpryType *type, const void *value) {
    bool in_message = out->in_message;
    out->in_message = false;
    return encode_root(out, type, value)
           && (!in_message || commit(out, encode_mark(out, out->buffer->data + out->buffer->len, ']')));
}

const SpryCodec spry_json_codec = {
    .read_header = read_header,
    .read = read_value,
    .write_header = write_header,
    .write = write_value,
};

#include "wire/codec/untyped.h"

const SpryNodeCodec spry_json_nodes = { read_nodes, write_nodes };
