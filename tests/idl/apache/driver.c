/* Shows the constants, defaults and random values of `subjects` to compare.py, one a line with bytes in base64:
 *
 *   constant NAME BYTES            a struct whose field 1 is the value
 *   type NAME FIELDS               what follows is of this type
 *   field ID NAME BYTES            its default, as for a constant
 *   value PROTOCOL BYTES           to be answered with the same value encoded anew, or an empty line to skip it
 *   wrong WHY, unsendable WHY
 *
 * Usage: driver SEEDS */
#include "tests/idl/apache/subjects.h"
#include "tests/wire/values.h"
#include "wire/value/walk.h"

#include <stdio.h>
#include <stdlib.h>

/* Prints `head` and the value. */
static bool show(const char *head, const SpryType *type, const void *value, SpryProtocol protocol) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = spry_encode(type, value, protocol, &error);
    g_autofree char *text = bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    printf("%s %s\n", bytes ? head : "unsendable", bytes ? text : error->message);
    fflush(stdout);
    return bytes != NULL;
}

/* `value` is NULL if it is unset. */
static void show_boxed(const char *head, const SpryType *type, const void *value) {
    const SpryField field = { .name = "value", .type = type, .id = 1, .flags = SPRY_FIELD_POINTER };
    const SpryType box = { .kind = SPRY_KIND_STRUCT, .name = head, .count = 1, .fields = &field };
    show(head, &box, &value, SPRY_PROTOCOL_BINARY);
}

static void try_value(const SpryType *type, uint32_t seed, SpryProtocol protocol) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const void *value = random_portable_value(type, random, arena);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    if (!show(protocol == SPRY_PROTOCOL_BINARY ? "value binary" : "value compact", type, value, protocol)
        || getline(&line, &capacity, stdin) <= 1)
        return;

    SpryBytes bytes;
    bytes.data = g_base64_decode_inplace(line, &bytes.len);
    void *back = spry_arena_alloc(arena, 1, type->size);
    g_autoptr(GError) error = NULL;
    if (!spry_decode(type, bytes, protocol, arena, back, NULL, &error)) {
        printf("wrong seed %u: %s\n", seed, error->message);
    } else if (!spry_value_equal(type, value, back)) {
        g_autofree char *sent = spry_value_to_string(type, value), *received = spry_value_to_string(type, back);
        printf("wrong seed %u: sent %s, received %s\n", seed, sent, received);
    }
}

static void try_type(const char *service, const SpryType *type, uint32_t seeds) {
    printf("type %s.%s %u\n", service, type->name, type->count);
    g_autofree void *defaults = g_malloc(type->size + 1);
    spry_value_reset(type, defaults);
    for (uint32_t i = 0; i < type->count; i++) {
        const SpryField *field = &type->fields[i];
        g_autofree char *head = g_strdup_printf("field %d %s", field->id, field->name);
        show_boxed(head, field->type, spry_field_get(type, field, defaults));
    }
    for (uint32_t seed = 0; seed < seeds; seed++) {
        try_value(type, seed, SPRY_PROTOCOL_BINARY);
        try_value(type, seed, SPRY_PROTOCOL_COMPACT);
    }
}

static void try_service(const SpryServiceType *service, uint32_t seeds) {
    for (uint32_t i = 0; i < service->count; i++) {
        try_type(service->name, service->methods[i].args, seeds);
        if (service->methods[i].outcome)
            try_type(service->name, service->methods[i].outcome, seeds);
    }
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 1;
    uint32_t seeds = (uint32_t)strtoul(argv[1], NULL, 10);
    for (const Subject *each = subjects; each->name; each++) {
        g_autofree char *head = g_strdup_printf("constant %s", each->name);
        if (each->service)
            try_service(each->service, seeds);
        else if (each->value)
            show_boxed(head, each->type, each->value);
        else
            try_type("ttypes", each->type, seeds);
    }
    return 0;
}
