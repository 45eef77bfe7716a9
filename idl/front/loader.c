#include "idl/front/loader.h"

#include "idl/front/checker.h"
#include "idl/front/parser.h"
#include "idl/model/diagnostic.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    IdlProgram *program;
    const char *const *include_dirs;
    GHashTable *files; /* By device and inode, so that two paths to one file load it once. */
} Loader;

/* `from` is the include that names the file, or NULL for an input. */
static IdlFile *refuse(Loader *loader, const char *path, const IdlInclude *from, const char *cause) {
    if (from)
        idl_fail(from->path.place, "cannot include \"%s\": %s", from->path.text, cause);
    else
        loader->program->error = idl_format(loader->program, "%s: error: %s", path, cause);
    return NULL;
}

/* Drops a BOM, and turns CRLF and CR into LF. */
static void normalise(char *text) {
    const char *in = text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0);
    for (; *in; in++) {
        if (*in != '\r')
            *text++ = *in;
        else if (in[1] != '\n')
            *text++ = '\n';
    }
    *text = '\0';
}

static const char *stem_of(IdlProgram *program, const char *path) {
    char *stem = idl_keep(program, g_path_get_basename(path)), *extension = strrchr(stem, '.');
    if (extension && extension != stem)
        *extension = '\0';
    return stem;
}

/* Takes `text`. */
static IdlFile *new_file(Loader *loader, const char *path, const IdlInclude *from, char *text, size_t len) {
    IdlProgram *program = loader->program;
    idl_keep(program, text);
    if (strlen(text) != len)
        return refuse(loader, path, from, "the file holds a NUL byte; save it as UTF-8 text");
    normalise(text);

    IdlFile *file = IDL_NEW(program, IdlFile);
    file->program = program;
    file->path = idl_format(program, "%s", path);
    file->stem = stem_of(program, path);
    file->text = text;
    return file;
}

static IdlFile *read_file(Loader *loader, const char *path, const IdlInclude *from) {
    g_autoptr(GError) error = NULL;
    char *text;
    size_t len;
    return g_file_get_contents(path, &text, &len, &error) ? new_file(loader, path, from, text, len)
                                                          : refuse(loader, path, from, error->message);
}

static const char *find_include(Loader *loader, const IdlName *name) {
    if (g_path_is_absolute(name->text))
        return g_file_test(name->text, G_FILE_TEST_EXISTS) ? name->text : NULL;
    g_autofree char *own_dir = g_path_get_dirname(name->place.file->path);
    const char *const *next = loader->include_dirs;
    for (const char *dir = own_dir; dir; dir = next ? *next++ : NULL) {
        char *path = idl_keep(loader->program, g_build_filename(strcmp(dir, ".") == 0 ? "" : dir, name->text, NULL));
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return path;
    }
    return NULL;
}

/* Once its includes are loaded. */
static IdlFile *finish_file(IdlFile *file) {
    IdlProgram *program = file->program;
    for (const IdlInclude *include = file->includes; include; include = include->next)
        for (size_t i = 0; i < G_N_ELEMENTS(file->visible); i++)
            file->visible[i] |= include->file->visible[i];
    file->index = program->files->len;
    file->visible[file->index / 64] |= UINT64_C(1) << file->index % 64;
    g_ptr_array_add(program->files, file);
    return idl_check(file) ? file : NULL;
}

static IdlFile *load_file(Loader *loader, const char *path, const IdlInclude *from);

static bool load_includes(Loader *loader, IdlFile *file) {
    for (IdlInclude *include = file->includes; include; include = include->next) {
        const char *path = find_include(loader, &include->path);
        if (!path)
            return idl_fail(include->path.place, "included file \"%s\" is not found; name its folder with -I",
                            include->path.text);
        include->stem = stem_of(loader->program, path);
        include->file = load_file(loader, path, include);
        if (!include->file)
            return false;
    }
    return true;
}

static IdlFile *load_file(Loader *loader, const char *path, const IdlInclude *from) {
    IdlProgram *program = loader->program;
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(loader, path, from, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse(loader, path, from, "not a regular file");
    if (status.st_size > IDL_MAX_FILE_SIZE)
        return refuse(loader, path, from, idl_format(program, "the file is over %d MiB", IDL_MAX_FILE_SIZE >> 20));

    char *identity = idl_format(program, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    IdlFile *file = g_hash_table_lookup(loader->files, identity);
    if (file)
        return file->is_loading ? refuse(loader, path, from, "the file includes itself") : file;
    if (g_hash_table_size(loader->files) == IDL_MAX_FILES)
        return refuse(loader, path, from, idl_format(program, "more than %d files in one run", IDL_MAX_FILES));

    file = read_file(loader, path, from);
    if (!file)
        return NULL;
    g_hash_table_insert(loader->files, identity, file);
    file->is_loading = true;
    if (!idl_parse(file) || !load_includes(loader, file))
        return NULL;
    file->is_loading = false;
    return finish_file(file);
}

bool idl_load(IdlProgram *program, const char *const *paths, const char *const *include_dirs) {
    Loader loader = { program, include_dirs, idl_name_table(program) };
    for (; *paths; paths++) {
        IdlFile *file = load_file(&loader, *paths, NULL);
        if (!file)
            return false;
        file->is_input = true;
    }
    return true;
}

IdlFile *idl_load_text(IdlProgram *program, const char *name, const char *text, size_t len, GHashTable *included) {
    Loader loader = { .program = program };
    if (len > IDL_MAX_FILE_SIZE)
        return refuse(&loader, name, NULL, idl_format(program, "the file is over %d MiB", IDL_MAX_FILE_SIZE >> 20));
    if (program->files->len == IDL_MAX_FILES)
        return refuse(&loader, name, NULL, idl_format(program, "more than %d files in one run", IDL_MAX_FILES));
    IdlFile *file = new_file(&loader, name, NULL, g_strndup(len ? text : "", len), len);
    if (!file || !idl_parse(file))
        return NULL;
    for (IdlInclude *include = file->includes; include; include = include->next) {
        include->stem = stem_of(program, include->path.text);
        include->file = g_hash_table_lookup(included, include->path.text);
        if (!include->file)
            return refuse(&loader, name, include, "no such file came with this one");
    }
    return finish_file(file);
}
