/* Values as one line of text for people, and the names of enum values. */
#include "base/digits.h"
#include "wire/value/uuid.h"
#include "wire/value/walk.h"

const char *spry_enum_to_name(const SpryType *type, int32_t number) {
    g_return_val_if_fail(type && type->kind == SPRY_KIND_ENUM, NULL);
    for (uint32_t i = 0; i < type->count; i++)
        if (type->values[i].number == number)
            return type->values[i].name;
    return NULL;
}

bool spry_enum_from_name(const SpryType *type, const char *name, int32_t *number) {
    g_return_val_if_fail(type && type->kind == SPRY_KIND_ENUM && number, false);
    for (uint32_t i = 0; name && i < type->count; i++) {
        if (strcmp(type->values[i].name, name) == 0) {
            memcpy(number, &type->values[i].number, sizeof *number); /* It may be an enum. */
            return true;
        }
    }
    return false;
}

static bool print_value(GString *out, const SpryType *type, const void *value, unsigned depth);

static void print_hex(GString *out, const uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        uint8_t digits[2];
        g_string_append_len(out, (const char *)digits, spry_put_hex(digits, bytes[i]) - digits);
    }
}

static void print_uuid(GString *out, const SpryUuid *uuid) {
    uint8_t text[SPRY_UUID_TEXT_SIZE];
    g_string_append_len(out, (const char *)text, spry_uuid_put(text, uuid) - text);
}

static void print_enum(GString *out, const SpryType *type, int32_t number) {
    const char *name = spry_enum_to_name(type, number);
    if (name)
        g_string_append(out, name);
    else
        g_string_append_printf(out, "%d", number);
}

/* Not what could end the line, move the cursor or reverse the direction of the text. */
static bool is_shown(gunichar c) {
    GUnicodeType kind = g_unichar_type(c);
    return g_unichar_isprint(c) && kind != G_UNICODE_LINE_SEPARATOR && kind != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* Returns how many of the `left` bytes it took. */
static size_t print_character(GString *out, const char *at, size_t left) {
    static const char special[] = "\n\r\t\"\\", letters[] = "nrt\"\\";
    const char *escaped = memchr(special, *at, sizeof special - 1);
    gunichar c = g_utf8_get_char_validated(at, (gssize)left);
    if (escaped) {
        g_string_append_c(g_string_append_c(out, '\\'), letters[escaped - special]);
    } else if (!g_unichar_validate(c) || g_ascii_iscntrl(*at)) {
        print_hex(g_string_append(out, "\\x"), (const uint8_t *)at, 1);
    } else {
        if (is_shown(c))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, "\\u{%x}", c);
        return (size_t)(g_utf8_next_char(at) - at);
    }
    return 1;
}

static void print_string(GString *out, const SpryStr *text) {
    g_string_append_c(out, '"');
    for (size_t at = 0; at < text->len;)
        at += print_character(out, text->data + at, text->len - at);
    g_string_append_c(out, '"');
}

static bool print_contents(GString *out, const SpryType *type, const SprySpan *span, unsigned depth) {
    g_string_append_c(out, type->kind == SPRY_KIND_LIST ? '[' : '{');
    for (size_t i = 0; i < span->len; i++) {
        const uint8_t *item = span->data + i * spry_stride(type);
        if (!print_value(g_string_append(out, i ? ", " : ""), type->item, item, depth)
            || (type->value && !print_value(g_string_append(out, ": "), type->value, item + type->value_offset, depth)))
            return false;
    }
    g_string_append_c(out, type->kind == SPRY_KIND_LIST ? ']' : '}');
    return true;
}

static bool print_fields(GString *out, const SpryType *type, const void *base, unsigned depth) {
    SpryFields fields = spry_live_fields(type, base);
    const char *separator = "";
    g_string_append_c(g_string_append(out, type->name), '{');
    for (uint32_t i = 0; i < fields.count; i++) {
        const SpryField *field = &fields.first[i];
        const void *value = spry_field_get(type, field, base);
        if (!value)
            continue;
        g_string_append(g_string_append(g_string_append(out, separator), field->name), ": ");
        if (!print_value(out, field->type, value, depth))
            return false;
        separator = ", ";
    }
    g_autoptr(SpryUnknown) unknown = spry_unknown_hold(type, base);
    for (const SpryUnknownField *field = unknown ? unknown->first : NULL; field; field = field->next) {
        g_string_append_printf(out, "%s%d: ?", separator, field->id);
        separator = ", ";
    }
    g_string_append_c(out, '}');
    return true;
}

/* Fails at the first part that is too deep, since a value that holds itself twice has no end of them. */
static bool print_value(GString *out, const SpryType *type, const void *value, unsigned depth) {
    const SprySpan *span = value;
    switch (type->kind) {
    case SPRY_KIND_BOOL:
        g_string_append(out, *(const bool *)value ? "true" : "false");
        break;
    case SPRY_KIND_I8:
        g_string_append_printf(out, "%d", *(const int8_t *)value);
        break;
    case SPRY_KIND_I16:
        g_string_append_printf(out, "%d", *(const int16_t *)value);
        break;
    case SPRY_KIND_I32:
        g_string_append_printf(out, "%d", *(const int32_t *)value);
        break;
    case SPRY_KIND_I64:
        g_string_append_printf(out, "%" G_GINT64_FORMAT, *(const int64_t *)value);
        break;
    case SPRY_KIND_DOUBLE:
        g_string_append(out, spry_shortest_double(*(const double *)value).text);
        break;
    case SPRY_KIND_STRING:
        print_string(out, value);
        break;
    case SPRY_KIND_BINARY:
        print_hex(g_string_append(out, "0x"), span->data, span->len);
        break;
    case SPRY_KIND_UUID:
        print_uuid(out, value);
        break;
    case SPRY_KIND_ENUM:
        print_enum(out, type, *(const int32_t *)value);
        break;
    case SPRY_KIND_STRUCT:
    case SPRY_KIND_UNION:
        return depth < SPRY_MAX_WALK_DEPTH && print_fields(out, type, value, depth + 1);
    case SPRY_KIND_LIST:
    case SPRY_KIND_SET:
    case SPRY_KIND_MAP:
        return print_contents(out, type, span, depth);
    }
    return true;
}

char *spry_value_to_string(const SpryType *type, const void *value) {
    g_return_val_if_fail(type, NULL);
    GString *out = g_string_new(value ? NULL : "NULL");
    if (value && !print_value(out, type, value, 0))
        g_string_append(out, "...");
    return g_string_free(out, false);
}
