#include "idl/model/diagnostic.h"

#include <string.h>

enum {
    CONTEXT = 100, /* The most bytes of a line that are shown on each side of the caret. */
};

/* Returns how many characters it appended. None of them can command a terminal. */
static size_t append_printable(GString *out, const char *start, const char *end) {
    g_autofree char *text = g_utf8_make_valid(start, end - start);
    size_t count = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at), count++) {
        gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(out, c == '\t' ? ' ' : g_unichar_isprint(c) ? c : '?');
    }
    return count;
}

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* Counts lines and columns onwards from the place before, so that a run of places takes one pass. Starts zeroed. */
typedef struct {
    IdlPlace place;
    size_t line_start, line, column;
} Cursor;

static void move_to(Cursor *cursor, IdlPlace place) {
    const char *text = place.file->text;
    if (cursor->place.file != place.file || cursor->place.offset > place.offset)
        *cursor = (Cursor){ { place.file, 0 }, 0, 1, 1 };
    for (size_t i = cursor->place.offset; i < place.offset; i++) {
        if (text[i] == '\n')
            *cursor = (Cursor){ place, i + 1, cursor->line + 1, 1 };
        else if (!continues_character(text[i]))
            cursor->column++;
    }
    cursor->place = place;
}

static char *describe_at(const Cursor *cursor, const char *severity, const char *cause) {
    IdlPlace place = cursor->place;
    const char *at = place.file->text + place.offset, *end = at;
    while (*end && *end != '\n' && end - at < CONTEXT)
        end++;

    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s:%zu:%zu: %s: ", place.file->path, cursor->line, cursor->column, severity);
    append_printable(out, cause, cause + strlen(cause));
    g_string_append_c(out, '\n');
    size_t indent = append_printable(out, at - MIN(place.offset - cursor->line_start, (size_t)CONTEXT), at);
    append_printable(out, at, end);
    g_string_append_printf(out, "\n%*s^", (int)indent, "");
    return g_string_free(out, false);
}

G_GNUC_PRINTF(3, 0) static char *describe(IdlPlace place, const char *severity, const char *format, va_list args) {
    g_autofree char *cause = g_strdup_vprintf(format, args);
    Cursor cursor = { 0 };
    move_to(&cursor, place);
    return idl_keep(place.file->program, describe_at(&cursor, severity, cause));
}

bool idl_fail(IdlPlace place, const char *format, ...) {
    IdlProgram *program = place.file->program;
    if (program->error)
        return false;
    va_list args;
    va_start(args, format);
    program->error = describe(place, "error", format, args);
    va_end(args);
    return false;
}

bool idl_warn(IdlPlace place, const char *format, ...) {
    IdlProgram *program = place.file->program;
    if (program->warning_count == IDL_MAX_WARNINGS) /* Finding each one's line takes a pass over the file. */
        return true;
    for (unsigned i = 0; i < program->warning_count; i++)
        if (program->warnings[i].place.file == place.file && program->warnings[i].place.offset == place.offset)
            return true;
    va_list args;
    va_start(args, format);
    program->warnings[program->warning_count++] = (IdlWarning){ place, describe(place, "warning", format, args) };
    va_end(args);
    return true;
}

void idl_print_renumbered(const IdlProgram *program, FILE *out) {
    Cursor cursor = { 0 };
    for (guint i = 0; i < program->renumbered->len; i++) {
        const IdlField *field = program->renumbered->pdata[i];
        move_to(&cursor, field->id_place);
        g_autofree char *cause = g_strdup_printf(
            "field \"%s\" gets the id %d; to keep an id below 1, use --allow-neg-keys", field->name.text, field->id);
        g_autofree char *warning = describe_at(&cursor, "warning", cause);
        fprintf(out, "%s\n", warning);
    }
}

void idl_print_findings(const GArray *findings, FILE *out) {
    Cursor cursor = { 0 };
    for (guint i = 0; i < findings->len; i++) {
        const IdlFinding *finding = &g_array_index(findings, IdlFinding, i);
        move_to(&cursor, finding->place);
        g_autofree char *text =
            describe_at(&cursor, finding->severity == IDL_ERROR ? "error" : "warning", finding->cause);
        fprintf(out, "%s\n", text);
    }
}

static bool same_letter(char a, char b) {
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Levenshtein's, ignoring case, with a swap of neighbours as one edit. `b` is no longer than IDL_MAX_NAME. */
static size_t distance(const char *a, const char *b) {
    size_t rows[3][IDL_MAX_NAME + 1], len = strnlen(b, IDL_MAX_NAME), i = 0;
    for (size_t j = 0; j <= len; j++)
        rows[0][j] = j;
    for (; a[i]; i++) {
        const size_t *above = rows[i % 3], *earlier = rows[(i + 2) % 3];
        size_t *row = rows[(i + 1) % 3];
        row[0] = i + 1;
        for (size_t j = 0; j < len; j++) {
            row[j + 1] = MIN(above[j] + !same_letter(a[i], b[j]), MIN(above[j + 1], row[j]) + 1);
            if (i && j && same_letter(a[i], b[j - 1]) && same_letter(a[i - 1], b[j]))
                row[j + 1] = MIN(row[j + 1], earlier[j - 1] + 1);
        }
    }
    return rows[i % 3][len];
}

const char *idl_suggest(IdlProgram *program, const char *name, GHashTable *names) {
    size_t len = strlen(name), least = MIN((len + 1) / 3, 3);
    if (len > 64) /* Comparing costs the square of it. */
        return "";
    const char *best = NULL;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, names);
    for (void *key; g_hash_table_iter_next(&iter, &key, NULL);) {
        size_t key_len = strlen(key);
        if (key_len > len + least || key_len + least < len)
            continue;
        size_t edits = distance(name, key);
        if (edits < least || (edits == least && (!best || strcmp(key, best) < 0))) {
            least = edits;
            best = key;
        }
    }
    return best ? idl_format(program, "; did you mean \"%s\"?", best) : "";
}

const char *idl_suggest_keyword(IdlProgram *program, const char *name, const char *keywords) {
    GHashTable *names = idl_name_table(program);
    char *rest = idl_format(program, "%s", keywords);
    while (rest)
        g_hash_table_add(names, strsep(&rest, " "));
    return g_hash_table_contains(names, name) ? "" : idl_suggest(program, name, names);
}
