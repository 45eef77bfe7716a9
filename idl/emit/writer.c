#include "idl/emit/writer.h"

#include "idl/emit/reserved.h"

#include <string.h>

enum {
    MAX_ISO_STRING = 4095,
    TABLE_VERSION = 1, /* The SPRY_TABLE_VERSION that the generator writes for. */
};

IdlWriter idl_writer_new(IdlProgram *program, const IdlFile *viewer) {
    IdlNames names = { program, .is_reserved = idl_is_reserved_global, .avoids_public = program->c_names != NULL,
                       .viewer = viewer };
    return (IdlWriter){ program, g_string_new(NULL), names };
}

const char *idl_writer_finish(IdlWriter *out) {
    idl_names_clear(&out->names);
    return idl_keep(out->program, g_string_free(out->text, false));
}

void idl_write(IdlWriter *out, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(out->text, format, args);
    va_end(args);
}

void idl_write_list(IdlWriter *out, const char *head, const GPtrArray *items, const char *tail) {
    size_t column = strlen(head), indent = column > IDL_COLUMNS * 2 / 3 ? 8 : column;
    g_string_append(out->text, head);
    for (guint i = 0; i < items->len; i++) {
        const char *item = items->pdata[i];
        bool is_last = i + 1 == items->len;
        size_t width = strlen(item) + (is_last ? strcspn(tail, "\n") : 1);
        if (column > indent && column + (i > 0) + width > IDL_COLUMNS) {
            idl_write(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (i > 0) {
            g_string_append_c(out->text, ' ');
            column++;
        }
        idl_write(out, "%s%s", item, is_last ? "" : ",");
        column += width;
    }
    g_string_append(out->text, tail);
}

/* Parts any two characters that would open or close a comment, or make a trigraph. Characters that do not print, such
 * as those that reverse the direction of text, become spaces. */
static char *comment_text(const char *raw) {
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    GString *text = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(text, c == '\n' || g_unichar_isprint(c) ? c : ' ');
        if ((c == '/' && at[1] == '*') || (c == '*' && at[1] == '/')
            || (c == '?' && at[1] == '?' && at[2] && strchr("=/'()!<>-", at[2])))
            g_string_append_c(text, ' ');
    }
    return g_string_free(text, false);
}

/* Drops the indentation and the stars that frame a line of a comment. */
static const char *strip_frame(char *line) {
    line = g_strchomp(line + strspn(line, " "));
    line += strspn(line, "*");
    return line + (*line == ' ');
}

void idl_write_doc(IdlWriter *out, const char *indent, const char *doc) {
    if (!doc)
        return;
    g_autofree char *text = comment_text(doc);
    for (size_t len = strlen(text); len > 0 && text[len - 1] == '*'; len--)
        text[len - 1] = '\0';

    bool is_open = false, after_gap = false;
    for (char *rest = text; rest;) {
        const char *line = strip_frame(strsep(&rest, "\n"));
        if (*line && !is_open)
            idl_write(out, "%s/** %s", indent, line);
        else if (*line && after_gap)
            idl_write(out, "\n%s *\n%s * %s", indent, indent, line);
        else if (*line)
            idl_write(out, "\n%s * %s", indent, line);
        is_open |= *line != '\0';
        after_gap = !*line;
    }
    if (is_open)
        idl_write(out, " */\n");
}

void idl_write_banner(IdlWriter *out, const IdlFile *file) {
    g_autofree char *base_name = g_path_get_basename(file->path);
    g_autofree char *name = comment_text(g_strdelimit(base_name, "\n", ' '));
    idl_write(out, IDL_BANNER " from %s. Edit that file, not this one. */\n", name);
}

void idl_write_version_check(IdlWriter *out) {
    idl_write(out, "\n#if SPRY_TABLE_VERSION != %d\n", TABLE_VERSION);
    idl_write(out, "#error \"This file is for another version of spry. Generate it again.\"\n#endif\n");
}

const char *idl_string_literal(IdlProgram *program, const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    GString *literal = g_string_new(strlen(text) > MAX_ISO_STRING ? "G_GNUC_EXTENSION \"" : "\"");
    for (const char *at = escaped; *at; at++) {
        g_string_append_c(literal, *at);
        if (at[0] == '?' && at[1] == '?') /* Or it might start a trigraph. */
            g_string_append_c(literal, '\\');
    }
    g_string_append_c(literal, '"');
    return idl_keep(program, g_string_free(literal, false));
}
