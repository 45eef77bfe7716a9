#include "idl/emit/codecs.h"

#include <string.h>

enum {
    WRITE_ROOM = 96, /* SPRY_WRITE_ROOM. */
    HEADER_ROOM = 4,
    CALL_ROOM = 16, /* What a SpryWriteValue needs. */
    LONGEST_DELTA = 15,
};

typedef struct {
    IdlWriter *out;
    const IdlDefinition *owner;
    const GPtrArray *fields;
    bool is_compact;
} Codec;

static const char *protocol_of(const Codec *codec) {
    return codec->is_compact ? "compact" : "binary";
}

static const char *kind_of(const Codec *codec, const IdlType *type) {
    IdlKind kind = type->kind == IDL_EXCEPTION ? IDL_STRUCT : type->kind;
    return idl_format(codec->out->program, "SPRY_KIND_%s", idl_upper_case(codec->out->program, idl_keyword(kind)));
}

/* The type id in the field's header. For a bool in the compact protocol, that of true. */
static const char *wire_type_of(const Codec *codec, const IdlField *field) {
    IdlKind kind = field->use->type->kind;
    const char *name = idl_has_fields(kind)                       ? "STRUCT"
                       : kind == IDL_ENUM                         ? "I32"
                       : kind == IDL_STRING || kind == IDL_BINARY ? "BYTES"
                       : kind == IDL_BOOL && codec->is_compact    ? "TRUE"
                                                               : idl_upper_case(codec->out->program, idl_keyword(kind));
    return idl_format(codec->out->program, "SPRY_%s_%s", codec->is_compact ? "COMPACT" : "WIRE", name);
}

/* How the names of the seam's inline functions for a number of several bytes end, or NULL if it has none. */
static const char *fixed_form_of(const Codec *codec, IdlKind kind) {
    if (codec->is_compact)
        return kind == IDL_DOUBLE ? "little64" : NULL;
    return kind == IDL_I16                         ? "big16"
           : kind == IDL_I32 || kind == IDL_ENUM   ? "big32"
           : kind == IDL_I64 || kind == IDL_DOUBLE ? "big64"
                                                   : NULL;
}

/* The member of SpryReads and SpryWrites that serves `type`. */
static const char *function_for(const Codec *codec, const IdlType *type) {
    IdlProgram *program = codec->out->program;
    if (type->kind == IDL_LIST || type->kind == IDL_SET)
        return idl_format(program, "list[%s]", kind_of(codec, type->item));
    if (type->kind == IDL_MAP && type->item->kind == IDL_STRING)
        return idl_format(program, "string_map[%s]", kind_of(codec, type->value));
    return idl_format(program, "value[%s]", kind_of(codec, type));
}

/* Saves the codec a register where the function needs no table. */
static const char *table_argument(const Codec *codec, const IdlType *type) {
    bool is_known =
        type->kind == IDL_I32 || type->kind == IDL_ENUM || type->kind == IDL_I64 || type->kind == IDL_STRING;
    return is_known ? "NULL" : idl_format(codec->out->program, "&%s", type->c_table);
}

static void write_get(const Codec *codec, const IdlField *field) {
    IdlWriter *out = codec->out;
    const IdlType *type = field->use->type;
    const char *name = field->c_name, *form = fixed_form_of(codec, type->kind);
    const char *body = codec->is_compact ? "header.body" : "at + 3";
    if (form)
        idl_write(out, "            at = spry_get_%s(%s, &value->%s);\n", form, body, name);
    else if (type->kind == IDL_BOOL && codec->is_compact)
        idl_write(out, "            value->%s = *at & SPRY_COMPACT_TRUE;\n            at = header.body;\n", name);
    else if (type->kind == IDL_BOOL || type->kind == IDL_I8)
        idl_write(out, "            value->%s = (%s)%s;\n            at %s;\n", name, type->c_name,
                  codec->is_compact ? "*header.body" : "at[3]", codec->is_compact ? "= header.body + 1" : "+= 4");
    else
        idl_write(out, "            at = in->read->%s(in, %s, &value->%s, %s);\n",
                  field->by_pointer ? "pointer" : function_for(codec, type), body, name, table_argument(codec, type));
    if (field->c_flag)
        idl_write(out, "            value->%s = true;\n", field->c_flag);
}

/* Ends the case of `field`. `next` may be NULL. */
static void write_expectation(const Codec *codec, const IdlField *field, const IdlField *next) {
    IdlWriter *out = codec->out;
    idl_write(out, "            id = %d;\n", field->id);
    if (next && !(codec->is_compact && next->id - field->id > LONGEST_DELTA))
        idl_write(out,
                  "            if (!spry_%s_is_next(in, at, %d, %s))\n                continue;\n%s"
                  "            SPRY_FALLTHROUGH;\n",
                  protocol_of(codec), codec->is_compact ? next->id - field->id : next->id, wire_type_of(codec, next),
                  codec->is_compact ? "            header.body = at + 1;\n" : "");
    else
        idl_write(out, "            continue;\n");
}

static void write_decoder(const Codec *codec, const char *name) {
    IdlWriter *out = codec->out;
    const IdlDefinition *owner = codec->owner;
    unsigned required = 0;
    for (const IdlField *field = owner->fields; field; field = field->next)
        required += field->presence == IDL_FIELD_REQUIRED;

    idl_write(out, "static const uint8_t *%s(SpryDecoder *in, const uint8_t *at, void *memory) {\n", name);
    idl_write(out, "    %s *value = memory;\n%s", owner->c_name, required ? "    uint64_t required = 0;\n" : "");
    if (owner->has_defaults)
        idl_write(out, "    spry_copy_struct(value, %s.defaults, sizeof *value);\n", owner->c_table);
    else
        idl_write(out, "    spry_zero_struct(value, sizeof *value);\n");
    idl_write(out, "    for (int id = 0;;) {\n        SpryFieldHeader header = spry_%s_header(in, at%s);\n",
              protocol_of(codec), codec->is_compact ? ", id" : "");
    idl_write(out, "        if (header.key == SPRY_KEY_STOP");
    if (required)
        idl_write(out, " && required == UINT64_C(0x%" G_GINT64_MODIFIER "x)", G_MAXUINT64 >> (64 - required));
    idl_write(out, ")\n            return at + 1;\n        switch (header.key) {\n");

    for (guint i = 0, bit = 0; i < codec->fields->len; i++) {
        const IdlField *field = codec->fields->pdata[i];
        idl_write(out, "        case SPRY_KEY(%d, %s):\n", field->id, wire_type_of(codec, field));
        if (codec->is_compact && field->use->type->kind == IDL_BOOL)
            idl_write(out, "        case SPRY_KEY(%d, SPRY_COMPACT_FALSE):\n", field->id);
        write_get(codec, field);
        if (field->presence == IDL_FIELD_REQUIRED)
            idl_write(out, "            required |= UINT64_C(1) << %u;\n", bit++);
        write_expectation(codec, field, i + 1 < codec->fields->len ? codec->fields->pdata[i + 1] : NULL);
    }
    idl_write(out, "        default:\n            return in->read->rest(in, at, value, &%s, id, %s);\n", owner->c_table,
              required ? "required" : "0");
    idl_write(out, "        }\n    }\n}\n\n");
}

/* An expression that is true if the field is set, or NULL if it always is. A union with no member is not. */
static const char *presence_of(IdlProgram *program, const IdlField *field) {
    const char *holder = field->by_pointer ? field->c_name : field->c_flag;
    if (field->use->type->kind != IDL_UNION)
        return holder ? idl_format(program, "value->%s", holder) : NULL;
    const char *member = idl_format(program, "value->%s%swhich || out->write->has_unknown(&%s, %svalue->%s)",
                                    field->c_name, field->by_pointer ? "->" : ".", field->use->type->c_table,
                                    field->by_pointer ? "" : "&", field->c_name);
    return holder ? idl_format(program, "value->%s && (%s)", holder, member) : member;
}

static bool is_put_inline(const Codec *codec, IdlKind kind) {
    return kind == IDL_BOOL || kind == IDL_I8 || fixed_form_of(codec, kind);
}

/* `previous` is an expression for the id of the last field that was written. */
static void write_put(const Codec *codec, const IdlField *field, const char *indent, const char *previous) {
    IdlWriter *out = codec->out;
    const IdlType *type = field->use->type;
    const char *name = field->c_name, *form = fixed_form_of(codec, type->kind);
    bool is_in_header = codec->is_compact && type->kind == IDL_BOOL;
    if (is_in_header)
        idl_write(out, "%sat = spry_put_compact_header(at, %s, %d, SPRY_COMPACT_FALSE - value->%s);\n", indent,
                  previous, field->id, name);
    else if (codec->is_compact)
        idl_write(out, "%sat = spry_put_compact_header(at, %s, %d, %s);\n", indent, previous, field->id,
                  wire_type_of(codec, field));
    else
        idl_write(out, "%sat = spry_put_binary_header(at, %d, %s);\n", indent, field->id, wire_type_of(codec, field));

    if (form)
        idl_write(out, "%sat = spry_put_%s(at, &value->%s);\n", indent, form, name);
    else if (!is_put_inline(codec, type->kind))
        idl_write(out, "%sif (!(at = out->write->%s(out, at, %svalue->%s, %s)))\n%s    return NULL;\n", indent,
                  function_for(codec, type), field->by_pointer ? "" : "&", name, table_argument(codec, type), indent);
    else if (!is_in_header)
        idl_write(out, "%s*at++ = (uint8_t)value->%s;\n", indent, name);
}

/* Has `size` bytes free, where `*room` are known to be. */
static void write_room_check(IdlWriter *out, unsigned *room, unsigned size) {
    if (size <= *room)
        return;
    idl_write(out, "    if (!(at = spry_make_room(out, at)))\n        return NULL;\n");
    *room = WRITE_ROOM;
}

static void write_encoder(const Codec *codec, const char *name) {
    IdlWriter *out = codec->out;
    idl_write(out, "static uint8_t *%s(SpryEncoder *out G_GNUC_UNUSED, uint8_t *at, const void *memory) {\n", name);
    idl_write(out, "    const %s *value = memory;\n", codec->owner->c_name);
    if (!out->program->drops_unknown)
        idl_write(
            out,
            "    if (G_UNLIKELY(value->_unknown))\n        return out->write->with_unknown(out, at, value, &%s);\n",
            codec->owner->c_table);

    const char *previous = "0", *declaration = "int ";
    unsigned room = WRITE_ROOM;
    for (guint i = 0; i < codec->fields->len; i++) {
        const IdlField *field = codec->fields->pdata[i];
        bool is_inline = is_put_inline(codec, field->use->type->kind);
        unsigned size = HEADER_ROOM + (is_inline ? sizeof(uint64_t) : CALL_ROOM);
        write_room_check(out, &room, size);
        room -= is_inline ? size : 0;

        const char *presence = presence_of(out->program, field);
        if (presence && field->presence == IDL_FIELD_REQUIRED)
            idl_write(out, "    if (!(%s))\n        return NULL;\n", presence);
        if (!presence || field->presence == IDL_FIELD_REQUIRED) {
            write_put(codec, field, "    ", previous);
            previous = idl_format(out->program, "%d", field->id);
            room = is_inline ? room : WRITE_ROOM;
            continue;
        }

        bool notes_id = codec->is_compact && i + 1 < codec->fields->len;
        if (notes_id && strcmp(previous, "id") != 0) {
            idl_write(out, "    %sid = %s;\n", declaration, previous);
            declaration = "";
        }
        idl_write(out, "    if (%s) {\n", presence);
        write_put(codec, field, "        ", previous);
        if (notes_id)
            idl_write(out, "        id = %d;\n", field->id);
        idl_write(out, "    }\n");
        previous = "id";
    }
    write_room_check(out, &room, 1);
    idl_write(out, "    *at = SPRY_WIRE_STOP;\n    return at + 1;\n}\n\n");
}

const char *idl_write_codec(IdlWriter *out, const IdlDefinition *owner, const GPtrArray *fields) {
    static const char *const members[] = { "read_binary", "read_compact", "write_binary", "write_compact" };
    const char *stem = idl_snake_case(out->program, owner->c_name);
    GPtrArray *values = idl_array(out->program);
    g_ptr_array_add(values, (char *)"SPRY_CODEC_VERSION");
    idl_write(out, "\n" IDL_IF_CODECS);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const char *name = idl_claim(&out->names, idl_format(out->program, "%s_%s", stem, members[i]));
        Codec codec = { out, owner, fields, g_str_has_suffix(members[i], "compact") };
        (g_str_has_prefix(members[i], "read") ? write_decoder : write_encoder)(&codec, name);
        g_ptr_array_add(values, (char *)name);
    }
    const char *name = idl_claim(&out->names, idl_format(out->program, "%s_codec", stem));
    idl_write_list(out, idl_format(out->program, "static const SpryStructCodec %s = { ", name), values,
                   " };\n#endif\n");
    return name;
}
