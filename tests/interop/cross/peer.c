/* spry's server and client for ThriftTest. test_cross.py says what a peer does. */
#include "tests/interop/peer.h"
#include "cross.h"

#include <spry/stub.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ECHO(method, Type)                                                                                             \
    static void method(SpryCall *call, Type thing) {                                                                   \
        thrift_test_##method##_reply(call, thing);                                                                     \
    }

ECHO(test_bool, bool)
ECHO(test_byte, int8_t)
ECHO(test_i32, int32_t)
ECHO(test_i64, int64_t)
ECHO(test_double, double)
ECHO(test_string, SpryStr)
ECHO(test_binary, SpryBytes)
ECHO(test_enum, Numberz)
ECHO(test_typedef, UserId)
ECHO(test_struct, const Xtruct *)
ECHO(test_nest, const Xtruct2 *)
ECHO(test_list, SpryI32List)
ECHO(test_set, SpryI32Set)
ECHO(test_map, SpryI32I32Map)
ECHO(test_string_map, SpryStrStrMap)

static void test_map_map(SpryCall *call, int32_t hello G_GNUC_UNUSED) {
    const SpryI32I32Entry below[] = { { -4, -4 }, { -3, -3 }, { -2, -2 }, { -1, -1 } };
    const SpryI32I32Entry above[] = { { 1, 1 }, { 2, 2 }, { 3, 3 }, { 4, 4 } };
    const SpryI32I32I32MapEntry both[] = { { -4, { below, 4 } }, { 4, { above, 4 } } };
    thrift_test_test_map_map_reply(call, (SpryI32I32I32MapMap){ both, 2 });
}

static void test_insanity(SpryCall *call, const Insanity *argument) {
    const NumberzInsanityEntry given[] = { { NUMBERZ_TWO, *argument }, { NUMBERZ_THREE, *argument } };
    const NumberzInsanityEntry empty = { .key = NUMBERZ_SIX };
    const I64NumberzInsanityMapEntry both[] = { { 1, { given, 2 } }, { 2, { &empty, 1 } } };
    thrift_test_test_insanity_reply(call, (I64NumberzInsanityMapMap){ both, 2 });
}

static void test_multi(SpryCall *call, int8_t arg0, int32_t arg1, int64_t arg2, SpryI16StrMap arg3 G_GNUC_UNUSED,
                       Numberz arg4 G_GNUC_UNUSED, UserId arg5 G_GNUC_UNUSED) {
    thrift_test_test_multi_reply(
        call,
        &(Xtruct){ .string_thing = SPRY_STR("Hello2"), .byte_thing = arg0, .i32_thing = arg1, .i64_thing = arg2 });
}

static void test_exception(SpryCall *call, SpryStr arg) {
    if (g_str_equal(arg.data, "Xception"))
        thrift_test_test_exception_throw_err1(call, &(Xception){ .error_code = 1001, .message = arg });
    else if (g_str_equal(arg.data, "TException"))
        spry_call_fail(call, "TException");
    else
        thrift_test_test_exception_reply(call);
}

static void test_multi_exception(SpryCall *call, SpryStr arg0, SpryStr arg1) {
    if (g_str_equal(arg0.data, "Xception"))
        thrift_test_test_multi_exception_throw_err1(
            call, &(Xception){ .error_code = 1001, .message = SPRY_STR("This is an Xception") });
    else if (g_str_equal(arg0.data, "Xception2"))
        thrift_test_test_multi_exception_throw_err2(
            call,
            &(Xception2){ .error_code = 2002, .struct_thing = { .string_thing = SPRY_STR("This is an Xception2") } });
    else
        thrift_test_test_multi_exception_reply(call, &(Xtruct){ .string_thing = arg1 });
}

static void test_oneway(SpryCall *call G_GNUC_UNUSED, int32_t seconds G_GNUC_UNUSED) {}

static const ThriftTestHandlers handlers = {
    thrift_test_test_void_reply,
    test_bool,
    test_byte,
    test_i32,
    test_i64,
    test_double,
    test_string,
    test_binary,
    test_enum,
    test_typedef,
    test_struct,
    test_nest,
    test_list,
    test_set,
    test_map,
    test_string_map,
    test_map_map,
    test_insanity,
    test_multi,
    test_exception,
    test_multi_exception,
    test_oneway,
};

/* The binary protocol's message header. */
enum {
    VERSION_SIZE = 4,
    LENGTH_SIZE = 4,
    SEQID_SIZE = 4,
    TYPE_AT = 3,
    REPLY = 2,
    EXCEPTION = 3
};

static const SpryMethod *method_named(const uint8_t *name, size_t len) {
    const SpryMethod *methods = thrift_test_service_type.methods;
    for (size_t i = 0; i < thrift_test_service_type.count; i++)
        if (strlen(methods[i].name) == len && memcmp(methods[i].name, name, len) == 0)
            return &methods[i];
    g_error("there is no method \"%.*s\"", (int)len, name);
}

/* Makes the call that `message` holds, and leaves its reply there. */
static void relay(SpryClient *client, GByteArray *message) {
    size_t name_len = message->data[VERSION_SIZE + LENGTH_SIZE - 1];
    size_t header_len = VERSION_SIZE + LENGTH_SIZE + name_len + SEQID_SIZE;
    const SpryMethod *method = method_named(message->data + VERSION_SIZE + LENGTH_SIZE, name_len);

    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    max_align_t args[8], result[8]; /* Room for those of any method. */
    must(spry_decode(method->args, (SpryBytes){ message->data + header_len, message->len - header_len },
                     SPRY_PROTOCOL_BINARY, arena, args, NULL, &peer_error));
    spry_stub_call(client, NULL, method, args, arena, result, &error);

    g_byte_array_set_size(message, method->outcome ? (guint)header_len : 0);
    SpryOutcome outcome = { 0 };
    for (uint32_t i = 0; method->outcome && i < method->outcome->count; i++) {
        int16_t id = method->outcome->fields[i].id;
        const void *value = error ? spry_stub_catch(error, method, id) : id == 0 ? result : NULL;
        if (value)
            outcome = (SpryOutcome){ SPRY_TAG(id), value };
    }

    if (error && g_error_matches(error, SPRY_ERROR, SPRY_ERROR_APPLICATION) && method->outcome) {
        /* Like an application exception, an Xtruct has its text in field 1. The reader skips the others. */
        Xtruct failure = { .string_thing = spry_str_printf(arena, "%s", error->message) };
        message->data[TYPE_AT] = EXCEPTION;
        must(spry_encode_append(&xtruct_type, &failure, SPRY_PROTOCOL_BINARY, NULL, message, &peer_error));
    } else if (error && !outcome.value) {
        peer_error = g_steal_pointer(&error);
        must(false);
    } else if (method->outcome) {
        message->data[TYPE_AT] = REPLY;
        must(spry_encode_append(method->outcome, &outcome, SPRY_PROTOCOL_BINARY, NULL, message, &peer_error));
    }
}

static void converse(const Job *job) {
    g_autoptr(SpryClient) client = peer_client_new(job);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 1;) {
        g_autoptr(GByteArray) message = g_byte_array_new();
        for (const char *at = line; *at != '\n'; at += 2)
            g_byte_array_append(
                message, &(uint8_t){ (uint8_t)(g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1])) }, 1);
        relay(client, message);
        for (guint i = 0; i < message->len; i++)
            printf("%02x", message->data[i]);
        printf("\n");
        fflush(stdout);
    }
    free(line);
}

void peer_begin(SpryBytes bytes G_GNUC_UNUSED) {
    peer_service_name = "ThriftTest";
}

void peer_work(const char *role, const Job *job) {
    if (CHOOSE(role, "server", "client") == 0)
        peer_serve(job, thrift_test_service_new(&handlers, NULL));
    else
        converse(job);
}

void peer_end(void) {}
