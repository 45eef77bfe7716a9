#include "idl/emit/source.h"

#include <string.h>

enum {
    LONGEST_LINE = 120,
    LONGEST_PIECE = 4095, /* What ISO C promises for a string literal, once its lines are joined. */
};

static void write_text(IdlWriter *out, const char *text) {
    idl_write(out, "    .text = (const char *const[]){");
    size_t piece = 0;
    while (*text) {
        size_t len = strnlen(text, LONGEST_LINE);
        const char *line_end = memchr(text, '\n', len);
        if (line_end)
            len = (size_t)(line_end + 1 - text);
        if (piece + len > LONGEST_PIECE) {
            idl_write(out, ",");
            piece = 0;
        }
        g_autofree char *line = g_strndup(text, len);
        idl_write(out, "\n        %s", idl_string_literal(out->program, line));
        piece += len;
        text += len;
    }
    idl_write(out, "%s\n        NULL,\n    },\n", piece ? "," : "");
}

static void write_table(IdlWriter *out, const IdlFile *file, const char *storage) {
    g_autofree char *name = g_path_get_basename(file->path);
    idl_write(out, "\n%sconst SprySource %s = {\n    .name = %s,\n", storage, file->c_source,
              idl_string_literal(out->program, name));
    write_text(out, file->bare_text);
    if (out->program->allows_neg_keys)
        idl_write(out, "    .flags = SPRY_SOURCE_NEG_KEYS,\n");
    if (file->includes) {
        unsigned count = 0;
        idl_write(out, "    .includes = (const SprySourceInclude[]){\n");
        for (const IdlInclude *include = file->includes; include; include = include->next, count++)
            idl_write(out, "        { %s, &%s },\n", idl_string_literal(out->program, include->path.text),
                      include->file->c_source);
        idl_write(out, "    },\n    .count = %u,\n", count);
    }
    idl_write(out, "};\n");
}

/* A file of the same name from another run may have defined the macro. */
void idl_declare_source(IdlWriter *out, const IdlFile *file) {
    idl_write(out, "\n#undef %s\n#define %s %s\nextern const SprySource %s;\n", file->c_source, file->c_source,
              file->c_source_symbol, file->c_source);
}

void idl_write_source(IdlWriter *out, const IdlFile *file) {
    write_table(out, file, "");
}

static bool serves_a_service(const IdlFile *file, IdlFile *const *users, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_size(users[i]->services) && idl_file_sees(users[i], file))
            return true;
    return false;
}

void idl_write_static_sources(IdlWriter *out, IdlFile *const *users, size_t count) {
    for (guint i = 0; i < out->program->files->len; i++)
        if (serves_a_service(out->program->files->pdata[i], users, count))
            write_table(out, out->program->files->pdata[i], "static ");
}
