/* Values to and from bytes, outside any call. */
#include "base/error.h"
#include "base/options.h"
#include "wire/codec/codec.h"

enum {
    DEEPEST = 1024,
    SMALL_VALUE = 2048, /* Is encoded on the stack. */
    /* Far more than a request gets, since a server decodes hundreds of those at once. Sparse items need it: one of
     * three bytes takes the whole of its struct. */
    DEFAULT_DECODED = 256 << 20,
};

static void free_block(void *block) {
    spry_block_free(block);
}

/* A block that is mostly full is handed over, to save a copy. */
static GBytes *take_bytes(SpryBuffer *buffer) {
    SpryBuffer full = *buffer;
    if (!full.block || full.len < full.capacity / 2)
        return g_bytes_new(full.data, full.len);
    return g_bytes_new_with_free_func(full.data, full.len, free_block, spry_buffer_steal(buffer));
}

SPRY_INLINE bool check_arguments(const char *verb, const SpryType *type, const void *value, SpryProtocol protocol,
                                 GError **error) {
    if (!type || spry_wire_type(type) != SPRY_WIRE_STRUCT)
        return spry_bad_option(error, "cannot %s a type that is no struct, union or exception", verb);
    if (!value)
        return spry_bad_option(error, "cannot %s %s: the value is NULL", verb, type->name);
    return protocol <= SPRY_PROTOCOL_OLD_BINARY
           || spry_bad_option(error, "cannot %s %s: %d is no SpryProtocol", verb, type->name, (int)protocol);
}

/* `*options` starts as zeroes. */
SPRY_INLINE bool read_options(SpryCodecOptions *options, const SpryCodecOptions *given, GError **error) {
    return !given
           || (spry_options_copy(options, offsetof(SpryCodecOptions, reserved), given, "SPRY_CODEC_OPTIONS", error)
               && spry_settle_max_decoded(&options->max_decoded, error)
               && (!options->max_depth
                   || spry_check_range("max_depth", options->max_depth, SPRY_MAX_DEPTH, DEEPEST, error)));
}

SPRY_INLINE bool encode(const SpryType *type, const void *value, SpryProtocol protocol, const SpryCodecOptions *given,
                        SpryBuffer *buffer, GError **error) {
    SpryCodecOptions options = { 0 };
    if (!check_arguments("encode", type, value, protocol, error) || !read_options(&options, given, error))
        return false;
    SpryWriter out = { .buffer = buffer, .max_depth = options.max_depth };
    if (spry_codec(protocol)->write(&out, type, value))
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot encode %s: %s", type->name,
                spry_fault_text(&out.fault).text);
    return false;
}

GBytes *spry_encode(const SpryType *type, const void *value, SpryProtocol protocol, GError **error) {
    uint8_t start[SMALL_VALUE];
    SpryBuffer encoded = SPRY_BUFFER_IN(start);
    GBytes *bytes = encode(type, value, protocol, NULL, &encoded, error) ? take_bytes(&encoded) : NULL;
    spry_buffer_clear(&encoded);
    return bytes;
}

/* GLib would abort. */
static bool check_room(const GByteArray *buffer, const SpryType *type, size_t len, GError **error) {
    if (len <= G_MAXUINT - buffer->len)
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot encode %s: the buffer would be over 4 GiB", type->name);
    return false;
}

bool spry_encode_append(const SpryType *type, const void *value, SpryProtocol protocol, const SpryCodecOptions *options,
                        GByteArray *buffer, GError **error) {
    if (!buffer)
        return spry_bad_option(error, "cannot encode: the buffer is NULL");
    uint8_t start[SMALL_VALUE];
    SpryBuffer encoded = SPRY_BUFFER_IN(start);
    bool ok = encode(type, value, protocol, options, &encoded, error) && check_room(buffer, type, encoded.len, error);
    if (ok)
        g_byte_array_append(buffer, encoded.data, (guint)encoded.len);
    spry_buffer_clear(&encoded);
    return ok;
}

static const char *remark_on(const SpryReader *in) {
    if (in->fault.cause == SPRY_FAULT_SIZE_BEYOND_END && !spry_reader_wants_more(in))
        return "; it is over 1 GiB";
    return in->fault.cause == SPRY_FAULT_DECODED_TOO_LARGE ? "; raise max_decoded" : "";
}

static void explain(const SpryReader *in, const SpryType *type, size_t offset, GError **error) {
    SpryFaultText why = spry_fault_text(&in->fault);
    if (!in->fault.cause)
        g_snprintf(why.text, sizeof why.text, "%zu bytes follow its end", spry_reader_left(in));
    GError *failure = g_error_new(SPRY_ERROR, spry_reader_wants_more(in) ? SPRY_ERROR_TRUNCATED : SPRY_ERROR_PROTOCOL,
                                  "cannot decode %s: %s, at byte %zu%s", type->name, why.text, offset, remark_on(in));
    spry_error_detail(failure)->offset = offset;
    g_propagate_error(error, failure);
}

bool spry_decode_with(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, const SpryCodecOptions *options,
                      SpryArena *arena, void *value, size_t *used, GError **error) {
    SpryCodecOptions limits = { 0 };
    if (!check_arguments("decode", type, value, protocol, error) || !read_options(&limits, options, error))
        return false;
    if (!arena)
        return spry_bad_option(error, "cannot decode %s: the arena is NULL", type->name);
    if (!bytes.data)
        bytes = (SpryBytes){ (const uint8_t *)"", 0 };

    SpryReader in =
        spry_reader(bytes, arena, limits.max_decoded ? limits.max_decoded : DEFAULT_DECODED + 32 * bytes.len);
    in.copy_binary = true;
    in.max_depth = limits.max_depth;
    if (spry_codec(protocol)->read(&in, type, value) && (used || !spry_reader_left(&in))) {
        if (used)
            *used = bytes.len - spry_reader_left(&in);
        return true;
    }
    explain(&in, type, (size_t)(spry_reader_stop(&in) - bytes.data), error);
    spry_value_init(type, value);
    return false;
}

bool spry_decode(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, SpryArena *arena, void *value,
                 size_t *used, GError **error) {
    return spry_decode_with(type, bytes, protocol, NULL, arena, value, used, error);
}
