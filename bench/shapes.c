/* bench-shapes: encodes or decodes a value of shapes.thrift, again and again, through the public API.
 * bench-shapes-tables is the same program without compiled codecs. */
#include "shapes.h"

#include "measure.h"

enum {
    ITEMS = 500,
    LONGEST_STRING = 1000,
};

typedef struct {
    SpryProtocol protocol;
    SpryBytes bytes;
    SpryArena *arena;
    Shape shape;
} Subject;

typedef struct {
    GRand *random;
    SpryArena *arena;
    int32_t longest_string;
} Filler;

static void fill(const Filler *filler, const SpryType *type, void *value);

/* One optional field in ten is set. */
static void fill_fields(const Filler *filler, const SpryType *type, uint8_t *base) {
    for (const SpryField *field = type->fields; field < type->fields + type->count; field++) {
        if (field->flags & SPRY_FIELD_OPTIONAL)
            base[field->has_offset] = g_rand_int(filler->random) % 10 == 0;
        fill(filler, field->type, base + field->offset);
    }
}

static void fill_container(const Filler *filler, const SpryType *type, void *value) {
    size_t size = type->value ? type->entry_size : type->item->size;
    uint8_t *items = spry_arena_alloc(filler->arena, ITEMS, size);
    memcpy(value, &(SpryBytes){ items, ITEMS }, sizeof(SpryBytes));
    for (size_t i = 0; i < ITEMS; i++) {
        fill(filler, type->item, items + i * size);
        if (type->value)
            fill(filler, type->value, items + i * size + type->value_offset);
    }
}

static void fill(const Filler *filler, const SpryType *type, void *value) {
    static const char text[LONGEST_STRING];
    int32_t number = (int32_t)g_rand_int(filler->random) >> g_rand_int_range(filler->random, 0, 32);
    if (type->kind == SPRY_KIND_BOOL)
        *(bool *)value = number % 2;
    else if (type->kind == SPRY_KIND_I32)
        *(int32_t *)value = number;
    else if (type->kind == SPRY_KIND_I64)
        *(int64_t *)value = number * INT64_C(1000);
    else if (type->kind == SPRY_KIND_DOUBLE)
        *(double *)value = number;
    else if (type->kind == SPRY_KIND_STRING)
        *(SpryStr *)value = (SpryStr){ text, (size_t)g_rand_int_range(filler->random, 1, filler->longest_string) };
    else if (type->item)
        fill_container(filler, type, value);
    else
        fill_fields(filler, type, value);
}

/* Writes a Shape's list of Wide with the fields in falling order, through a table that lists them so. */
static GBytes *encode_reversed(const Shape *shape, const SpryField *member, SpryProtocol protocol) {
    SpryField *fields = g_newa(SpryField, wide_type.count);
    for (uint32_t i = 0; i < wide_type.count; i++)
        fields[i] = wide_type.fields[wide_type.count - 1 - i];
    SpryType wide = { .kind = SPRY_KIND_STRUCT, .size = sizeof(Wide), .count = wide_type.count, .fields = fields };
    SpryType list = { .kind = SPRY_KIND_LIST, .item = &wide };
    SpryField field = *member;
    field.type = &list;
    return spry_encode(&(SpryType){ .kind = SPRY_KIND_UNION, .count = 1, .fields = &field }, shape, protocol, NULL);
}

static void decode(void *data) {
    Subject *subject = data;
    spry_arena_clear(subject->arena);
    require(spry_decode(&shape_type, subject->bytes, subject->protocol, subject->arena, &subject->shape, NULL, NULL),
            "cannot decode the shape");
}

static void encode(void *data) {
    const Subject *subject = data;
    g_bytes_unref(spry_encode(&shape_type, &subject->shape, subject->protocol, NULL));
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: encode|decode binary|compact SHAPE SECONDS");
    const SpryField *member = shape_type.fields;
    while (!g_str_equal(member->name, argv[3]))
        require(++member < shape_type.fields + shape_type.count, "there is no such shape");

    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    g_autoptr(SpryArena) arena = spry_arena_new(), decoded = spry_arena_new();
    Shape shape = { .which = (ShapeWhich)member->id };
    Filler filler = { random, arena, shape.which == SHAPE_LONG_STRINGS ? LONGEST_STRING : 24 };
    fill(&filler, member->type, (uint8_t *)&shape + member->offset);

    Subject subject = { .protocol = g_str_equal(argv[2], "compact") ? SPRY_PROTOCOL_COMPACT : SPRY_PROTOCOL_BINARY,
                        .arena = decoded };
    g_autoptr(GBytes) bytes = shape.which == SHAPE_REVERSED ? encode_reversed(&shape, member, subject.protocol)
                                                            : spry_encode(&shape_type, &shape, subject.protocol, NULL);
    subject.bytes.data = g_bytes_get_data(bytes, &subject.bytes.len);
    decode(&subject);
    print_rate(g_str_equal(argv[1], "encode") ? encode : decode, &subject, g_ascii_strtod(argv[4], NULL));
    require(shape_equal(&shape, &subject.shape), "the round trip changed the value");
    return EXIT_SUCCESS;
}
