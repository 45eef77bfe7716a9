/* Decodes a value or a message. Compiled codecs and the tables must agree. Whatever is accepted must be skipped and
 * measured to the same end, and must come back equal from every protocol, also by way of a program that knows less of
 * it. Input: the flags, the type, then the bytes. */
#include "older.h"
#include "shapes.h"
#include "tests/fuzz/fuzz.h"
#include "tests/wire/paths.h"
#include "tests/wire/values.h"
#include "wire/codec/codec.h"
#include "wire/codec/exception.h"

enum {
    PROTOCOL = 3,
    IS_MESSAGE = 4,
    STRICT = 8,
    COPIES_BINARY = 16,
    SMALL_BUDGET = 32,
};

static const SpryType *const types[] = {
    &everything_type, &scalars_type,        &containers_type, &ids_type,
    &uuids_type,      &order_type,          &choice_type,     &choices_type,
    &decision_type,   &branch_type,         &tree_type,       &crowd_type,
    &point_type,      &spry_exception_type, &preset_type,     &listed_type,
    &tower_type,      &plains_type,         &gaps_type,       &broad_type,
    &varied_type,     &old_everything_type, &anchored_type,
};

typedef struct {
    bool is_message;
    SpryMessageHeader header;
    const SpryType *type;
    void *value;
} Message;

/* The decoder may not count on the memory that it is given being zero. */
static bool decode(const SpryCodec *codec, SpryReader *in, Message *message) {
    message->value = memset(spry_arena_take(in->arena, message->type->size), 0xa5, message->type->size);
    if ((!message->is_message || codec->read_header(in, &message->header))
        && codec->read(in, message->type, message->value))
        return true;
    g_assert_cmpint(in->fault.cause, !=, SPRY_FAULT_NONE);
    g_assert_true(g_utf8_validate(spry_fault_text(&in->fault).text, -1, NULL));
    return false;
}

static SpryBytes encode(const SpryCodec *codec, const Message *message, SpryArena *arena) {
    SpryBuffer buffer = { 0 };
    SpryWriter out = { .buffer = &buffer };
    bool written = (!message->is_message || codec->write_header(&out, &message->header))
                   && codec->write(&out, message->type, message->value);
    SpryBytes bytes = { written ? buffer.data : NULL, buffer.len };
    spry_arena_adopt(arena, spry_buffer_steal(&buffer));
    /* A union whose member was unknown is not sent, and the defaults of a struct at the greatest depth lie deeper. */
    bool lacks_member = out.fault.cause == SPRY_FAULT_MISSING_FIELD && out.fault.field->type->kind == SPRY_KIND_UNION;
    if (!written && !lacks_member && out.fault.cause != SPRY_FAULT_TOO_DEEP)
        g_error("a decoded value cannot be encoded: %s", spry_fault_text(&out.fault).text);
    return bytes;
}

/* The old header needs a name and a known type, and JSON leaves a name's escapes as they came. */
static bool fits_all_protocols(const SpryMessageHeader *header) {
    for (size_t i = 0; i < header->name.len; i++)
        if (!g_ascii_isprint(header->name.data[i]) || strchr("\"\\", header->name.data[i]))
            return false;
    return header->name.len && header->type >= SPRY_MESSAGE_CALL && header->type <= SPRY_MESSAGE_ONEWAY;
}

static void check_round_trip(const Message *first, SpryProtocol protocol, SpryArena *arena) {
    Message sent = *first, second = { .type = first->type };
    sent.is_message = second.is_message = first->is_message && fits_all_protocols(&first->header);
    const SpryCodec *codec = spry_codec(protocol);
    SpryBytes bytes = encode(codec, &sent, arena);
    if (codec->measure)
        compare_encoders(codec, sent.type, sent.value, 1 + bytes.len * 7 % 1000);
    /* A union with no member reads back as its default. */
    if (!bytes.data || (sent.type->kind == SPRY_KIND_UNION && sent.type->defaults && !*(const int32_t *)sent.value))
        return;

    SpryReader in = spry_reader(bytes, arena, 0);
    g_assert_true(decode(codec, &in, &second));
    g_assert_cmpuint(spry_reader_left(&in), ==, sent.is_message && protocol == SPRY_PROTOCOL_JSON); /* A bracket. */
    g_assert_true(same_bytes(encode(codec, &second, arena), bytes));
    g_assert_true(
        (protocol == SPRY_PROTOCOL_JSON ? spry_known_equal : spry_value_equal)(sent.type, sent.value, second.value));
    if (sent.is_message) {
        g_assert_true(spry_str_equal(second.header.name, sent.header.name));
        g_assert_cmpint(second.header.seqid, ==, sent.header.seqid);
        g_assert_cmpint(second.header.type, ==, sent.header.type);
    }
}

/* A proxy that knows no field copies the value, and passes it on in the protocol `to`. */
static void check_proxy(const Message *first, SpryProtocol from, SpryProtocol to, SpryArena *arena) {
    Message kept = { .type = &empty_type }, last = { .type = first->type };
    SpryBytes bytes = encode(spry_codec(from), &(Message){ .type = first->type, .value = first->value }, arena);
    if (!bytes.data)
        return;
    g_autoptr(SpryArena) proxy = spry_arena_new();
    SpryReader in = spry_reader(bytes, proxy, 0);
    g_assert_true(decode(spry_codec(from), &in, &kept));
    kept.value = spry_value_copy(kept.type, kept.value, arena);
    spry_arena_clear(proxy);
    g_assert_true(same_bytes(encode(spry_codec(from), &kept, arena), bytes));

    Message direct = last;
    in = spry_reader(bytes, arena, 0);
    g_assert_true(decode(spry_codec(from), &in, &direct));
    in = spry_reader(encode(spry_codec(to), &kept, arena), arena, 0);
    g_assert_true(decode(spry_codec(to), &in, &last));
    g_assert_true(spry_value_equal(last.type, last.value, direct.value));
}

static void check_end(const SpryCodec *codec, SpryBytes input, bool is_message, const uint8_t *end, SpryArena *arena) {
    SpryReader in = spry_reader(input, arena, 0);
    g_assert_true(decode(codec, &in, &(Message){ .is_message = is_message, .type = &empty_type }));
    g_assert_true(in.at == end);
    if (is_message && codec->measure) {
        SpryExtent extent = { 0 };
        in = spry_reader(input, NULL, 0);
        g_assert_true(codec->measure(&in, &extent));
        g_assert_true(input.data + extent.len == end);
        spry_extent_clear(&extent);
    }
}

bool fuzz(SpryBytes input) {
    uint8_t flags = take_byte(&input);
    Message message = { .is_message = flags & IS_MESSAGE, .type = types[take_byte(&input) % G_N_ELEMENTS(types)] };
    const SpryCodec *codec = spry_codec(flags & PROTOCOL);

    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryReader in = spry_reader(input, arena, flags & SMALL_BUDGET ? 500 : 0);
    in.strict = flags & STRICT;
    in.max_entries = 3;
    in.copy_binary = flags & COPIES_BINARY;
    if (!message.is_message)
        compare_decoders(codec, &in, message.type, 1 + input.len * 7 % 3000);
    if (!decode(codec, &in, &message))
        return false;

    check_end(codec, input, message.is_message, in.at, arena);
    for (SpryProtocol protocol = 0; protocol <= SPRY_PROTOCOL_OLD_BINARY; protocol++)
        check_round_trip(&message, protocol, arena);
    check_proxy(&message, SPRY_PROTOCOL_BINARY, SPRY_PROTOCOL_COMPACT, arena);
    check_proxy(&message, SPRY_PROTOCOL_COMPACT, SPRY_PROTOCOL_BINARY, arena);
    const void *copy = spry_value_copy(message.type, message.value, arena);
    g_assert_true(values_equal(message.type, copy, message.value)
                  && spry_value_equal(message.type, copy, message.value));
    g_autofree char *text = spry_value_to_string(message.type, message.value);
    g_assert_true(g_utf8_validate(text, -1, NULL) && !strchr(text, '\n'));
    return true;
}
