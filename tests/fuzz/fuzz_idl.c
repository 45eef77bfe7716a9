/* Compiles IDL to C text. Input: the flags, a file, and after each NUL a further file, whose first line is its name.
 *
 * The linker sends the loader's three calls on the file system here, so an include can find only those files. */
#include "idl/front/loader.h"
#include "idl/generator.h"
#include "tests/fuzz/fuzz.h"

#include <sys/stat.h>

enum {
    CGLIB = 1,
    BUNDLE = 2,
    PREFIX = 4,
    RECURSIVE = 8,
};

static GHashTable *files; /* From name to text, while the loader runs. */

static const char *text_of(const char *path) {
    g_autofree char *absolute = g_canonicalize_filename(path, "/");
    return g_hash_table_lookup(files, absolute + 1);
}

int real_stat(const char *path, struct stat *status) __asm__("__real_stat");
int fake_stat(const char *path, struct stat *status) __asm__("__wrap_stat");
gboolean fake_test(const char *path, GFileTest test) __asm__("__wrap_g_file_test");
gboolean real_read(const char *path, char **text, size_t *len, GError **error) __asm__("__real_g_file_get_contents");
gboolean fake_read(const char *path, char **text, size_t *len, GError **error) __asm__("__wrap_g_file_get_contents");

int fake_stat(const char *path, struct stat *status) {
    if (!files)
        return real_stat(path, status);
    const char *text = text_of(path);
    *status = (struct stat){ .st_mode = S_IFREG, .st_ino = (uintptr_t)text, .st_size = (off_t)strlen(text) };
    return 0;
}

gboolean fake_test(const char *path, GFileTest test) {
    return test == G_FILE_TEST_EXISTS && text_of(path);
}

gboolean fake_read(const char *path, char **text, size_t *len, GError **error) {
    if (!files)
        return real_read(path, text, len, error);
    *text = g_strdup(text_of(path));
    *len = strlen(*text);
    return true;
}

static bool load(IdlProgram *program, SpryBytes input) {
    g_autoptr(GString) texts = g_string_new_len((const char *)input.data, (gssize)input.len);
    files = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *name = strchr(texts->str, 0) + 1, *next; name < texts->str + texts->len; name = next) {
        char *line_end = strchrnul(name, '\n');
        next = strchr(line_end, 0) + 1;
        char *text = line_end + (*line_end == '\n');
        *line_end = '\0';
        g_hash_table_insert(files, name, text);
    }
    char first[] = "input.thrift";
    g_hash_table_insert(files, first, texts->str);
    bool is_loaded = idl_load(program, (const char *const[]){ first, NULL }, NULL);
    g_clear_pointer(&files, g_hash_table_unref);
    return is_loaded;
}

/* Text from the IDL that got out of its comment or string literal would most likely upset this count. */
static void check_brackets(const char *at) {
    int depth = 0;
    for (; *at; at++) {
        if (at[0] == '/' && at[1] == '*') {
            at = strstr(at + 2, "*/");
            g_assert_nonnull(at);
            at++;
        } else if (*at == '"') {
            for (at++; *at != '"'; at += 1 + (*at == '\\'))
                g_assert_true(*at && *at != '\n');
        } else {
            g_assert_true((g_ascii_isprint(*at) || *at == '\n') && !strchr("$@`'", *at));
            depth += (strchr("({[", *at) != NULL) - (strchr(")}]", *at) != NULL);
            g_assert_cmpint(depth, >=, 0);
        }
    }
    g_assert_cmpint(depth, ==, 0);
}

bool fuzz(SpryBytes input) {
    uint8_t flags = take_byte(&input);
    IdlGeneratorOptions options = {
        .cglib = flags & CGLIB,
        .bundle = flags & BUNDLE ? "bundle" : NULL,
        .prefix = flags & PREFIX && !(flags & CGLIB) ? "my" : NULL,
        .recursive = flags & RECURSIVE,
    };
    g_autoptr(IdlProgram) program = idl_program_new();
    const GPtrArray *outputs = load(program, input) ? idl_generate(program, &options) : NULL;
    if (!outputs) {
        g_assert_nonnull(strstr(program->error, "error: "));
        return false;
    }
    for (guint i = 0; i < outputs->len; i++) {
        const IdlOutput *output = outputs->pdata[i];
        g_assert_null(strchr(output->name, '/'));
        g_assert_true(g_str_has_prefix(output->text, IDL_BANNER));
        check_brackets(output->text);
    }
    return true;
}
