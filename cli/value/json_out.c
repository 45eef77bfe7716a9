/* From a value to JSON. Jansson spells each string and number, and the brackets are written here as the value is
 * walked: a tree would take many times the reply's memory, and Jansson prints all of a tree's doubles to one precision.
 */
#include "cli/report.h"
#include "cli/value/json.h"
#include "cli/value/printer.h"
#include "cli/value/tables.h"
#include "wire/codec/json_text.h"
#include "wire/value/uuid.h"

#include <math.h>
#include <unistd.h>

static void break_line(const CliPrinter *out) {
    if (out->indents)
        printf("\n%*s", 2 * out->depth, "");
}

void cli_open_bracket(CliPrinter *out, char bracket) {
    putchar(bracket);
    out->depth++;
}

void cli_begin_member(const CliPrinter *out, size_t index) {
    if (index)
        fputs(out->indents ? "," : ", ", stdout);
    break_line(out);
}

void cli_close_bracket(CliPrinter *out, char bracket, size_t members) {
    out->depth--;
    if (members)
        break_line(out);
    putchar(bracket);
}

/* `text` is UTF-8. JSON lets some characters stand that a terminal would obey, so those are escaped too. */
static void print_text(SpryStr text) {
    g_autoptr(json_t) string = json_stringn_nocheck(text.len ? text.data : "", text.len);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    const char *unprinted = quoted;
    for (const char *at = quoted; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c < 0x7f || cli_is_shown(c))
            continue;
        fwrite(unprinted, 1, (size_t)(at - unprinted), stdout);
        g_autofree gunichar2 *units = g_ucs4_to_utf16(&c, 1, NULL, NULL, NULL);
        for (const gunichar2 *unit = units; *unit; unit++)
            printf("\\u%04X", *unit);
        unprinted = g_utf8_next_char(at);
    }
    fputs(unprinted, stdout);
}

/* With no more digits than it needs to read back the same. */
static void print_double(double number) {
    if (!isfinite(number)) {
        fputs(isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"", stdout);
        return;
    }
    g_autoptr(json_t) real = json_real(number);
    for (size_t precision = 15;; precision++) {
        g_autofree char *digits = json_dumps(real, JSON_ENCODE_ANY | JSON_REAL_PRECISION(precision));
        if (precision == 17 || g_ascii_strtod(digits, NULL) == number) {
            fputs(digits, stdout);
            return;
        }
    }
}

static const IdlEnumerator *enumerator_of(const IdlType *type, const void *value) {
    int64_t number = cli_get_integer(type->kind, value);
    return type->kind == IDL_ENUM ? g_hash_table_lookup(type->definition->numbers, &number) : NULL;
}

/* A value that cli_has_text_keys allows, as text. NULL for a string that is not UTF-8, or has a NUL. */
static char *text_of(const IdlType *type, const void *value) {
    const SprySpan *span = value;
    if (type->kind == IDL_STRING)
        return g_utf8_validate_len((const char *)span->data, span->len, NULL)
                   ? g_strndup((const char *)span->data, span->len)
                   : NULL;
    if (type->kind == IDL_BINARY)
        return g_base64_encode(span->data, span->len);
    if (type->kind == IDL_UUID) {
        char *text = g_malloc0(SPRY_UUID_TEXT_SIZE + 1);
        spry_uuid_put((uint8_t *)text, value);
        return text;
    }
    if (type->kind == IDL_BOOL)
        return g_strdup(*(const bool *)value ? "true" : "false");
    const IdlEnumerator *named = enumerator_of(type, value);
    return named ? g_strdup(named->name.text)
                 : g_strdup_printf("%" G_GINT64_FORMAT, cli_get_integer(type->kind, value));
}

static void print_string(const SprySpan *span) {
    g_autoptr(json_t) valid = json_stringn((const char *)span->data, span->len);
    g_autofree char *base64 = valid ? NULL : g_base64_encode(span->data, span->len);
    if (valid)
        print_text((SpryStr){ (const char *)span->data, span->len });
    else
        printf("{\"base64\": \"%s\"}", base64);
}

/* The keys of the object that the map can be written as, or NULL if one would be lost. */
static GPtrArray *keys_of(const CliPrinter *out, const IdlType *type, const SprySpan *map) {
    if (!cli_has_text_keys(type))
        return NULL;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(idl_hash_name, g_str_equal);
    for (size_t i = 0; i < map->len; i++) {
        char *key = text_of(type->item, map->data + i * cli_part_stride(type, out->part_size));
        g_ptr_array_add(keys, key);
        if (!key || !g_hash_table_add(seen, key))
            return NULL;
    }
    return g_steal_pointer(&keys);
}

static void print_member(CliPrinter *out, size_t index, const char *key, const IdlType *type, const void *value) {
    cli_begin_member(out, index);
    print_text(spry_str(key));
    fputs(": ", stdout);
    out->print_part(out, type, value);
}

static void print_pair(CliPrinter *out, const IdlType *map, const uint8_t *entry) {
    putchar('[');
    out->print_part(out, map->item, entry);
    fputs(", ", stdout);
    out->print_part(out, map->value, entry + cli_part_offset(map, out->part_size));
    putchar(']');
}

static void print_contents(CliPrinter *out, const IdlType *type, const SprySpan *span) {
    g_autoptr(GPtrArray) keys = type->kind == IDL_MAP ? keys_of(out, type, span) : NULL;
    cli_open_bracket(out, keys ? '{' : '[');
    for (size_t i = 0; i < span->len; i++) {
        const uint8_t *item = span->data + i * cli_part_stride(type, out->part_size);
        if (keys) {
            print_member(out, i, keys->pdata[i], type->value, item + cli_part_offset(type, out->part_size));
            continue;
        }
        cli_begin_member(out, i);
        if (type->kind == IDL_MAP)
            print_pair(out, type, item);
        else
            out->print_part(out, type->item, item);
    }
    cli_close_bracket(out, keys ? '}' : ']', span->len);
}

static void print_fields(CliPrinter *out, const IdlDefinition *owner, const void *base) {
    size_t count = 0;
    cli_open_bracket(out, '{');
    for (const IdlField *field = owner->fields; field; field = field->next) {
        const void *value = cli_get_field(owner, field, base);
        if (value)
            print_member(out, count++, field->name.text, field->use->type, value);
    }
    cli_close_bracket(out, '}', count);
}

void cli_print(CliPrinter *out, const IdlType *type, const void *value) {
    if (idl_has_fields(type->kind)) {
        print_fields(out, type->definition, value);
    } else if (idl_is_container(type->kind)) {
        print_contents(out, type, value);
    } else if (type->kind == IDL_DOUBLE) {
        print_double(*(const double *)value);
    } else if (type->kind == IDL_STRING) {
        print_string(value);
    } else {
        g_autofree char *text = text_of(type, value);
        bool is_bare = type->kind <= IDL_I64 || (type->kind == IDL_ENUM && !enumerator_of(type, value));
        printf(is_bare ? "%s" : "\"%s\"", text);
    }
}

void cli_print_value(const char *label, const IdlType *type, const void *value) {
    CliPrinter out = { .indents = isatty(STDOUT_FILENO), .print_part = cli_print };
    if (label) {
        cli_open_bracket(&out, '{');
        print_member(&out, 0, label, type, value);
        cli_close_bracket(&out, '}', 1);
    } else {
        cli_print(&out, type, value);
    }
    putchar('\n');
}
