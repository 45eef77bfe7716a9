#include "tests/idl/support.h"

#include "idl/front/loader.h"
#include "idl/generator.h"

#include <glib/gstdio.h>

static char *compile(const char *output, const char *path) {
    g_autoptr(IdlProgram) program = idl_program_new();
    if (!idl_load(program, (const char *const[]){ path, NULL }, NULL))
        return g_strdup(program->error);
    const GPtrArray *outputs = idl_generate(program, &(IdlGeneratorOptions){ .recursive = true });
    for (guint i = 0; i < outputs->len; i++) {
        const IdlOutput *each = outputs->pdata[i];
        if (strcmp(each->name, output) == 0)
            return g_strdup(each->text);
    }
    return g_strdup_printf("there is no output %s", output);
}

char *compile_files(const char *output, const char *const *files) {
    g_autofree char *home = g_get_current_dir(), *dir = g_dir_make_tmp("spry-idl-XXXXXX", NULL);
    ck_assert_int_eq(g_chdir(dir), 0);
    for (const char *const *file = files; *file; file += 2)
        ck_assert(g_file_set_contents_full(file[0], file[1], -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    char *result = compile(output, files[0]);
    for (const char *const *file = files; *file; file += 2)
        g_unlink(file[0]);
    ck_assert_int_eq(g_chdir(home), 0);
    g_rmdir(dir);
    return result;
}

char *repeated(const char *before, const char *format, unsigned count, const char *after) {
    GString *text = g_string_new(before);
    for (unsigned i = 0; i < count; i++) {
        for (const char *at = format; *at; at++) {
            if (*at == '@' || *at == '^')
                g_string_append_printf(text, "%u", i + (*at == '^'));
            else
                g_string_append_c(text, *at);
        }
    }
    return g_string_free(g_string_append(text, after), false);
}
