#include "cli/catalog.h"

#include "cli/report.h"
#include "idl/front/loader.h"
#include "idl/model/diagnostic.h"

enum {
    MAX_SERVICES = 4096, /* That a server may list. */
    MOST_LISTED = 20,
};

static void add_service(CliCatalog *catalog, CliService service) {
    g_ptr_array_add(catalog->services, idl_keep(catalog->program, g_memdup2(&service, sizeof service)));
}

bool cli_catalog_from_files(CliCatalog *catalog, IdlProgram *program, char **paths, char **include_dirs,
                            GError **error) {
    *catalog = (CliCatalog){ program, idl_array(program), false };
    if (!idl_load(program, (const char *const *)paths, (const char *const *)include_dirs))
        return cli_fail(error, CLI_EXIT_FAILURE, "%s", program->error);
    idl_print_renumbered(program, stderr);
    for (guint i = program->files->len; i > 0; i--) { /* A name means the outermost service that has it. */
        const IdlFile *file = program->files->pdata[i - 1];
        for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
            if (definition->kind == IDL_SERVICE)
                add_service(catalog, (CliService){ definition->name.text, definition, file->is_input });
    }
    return catalog->services->len || cli_fail(error, CLI_EXIT_FAILURE, "%s defines no service", *paths);
}

/* NULL unless that one is loaded already. */
static IdlFile *file_at(const IdlProgram *program, int32_t index) {
    return index >= 0 && (guint)index < program->files->len ? program->files->pdata[index] : NULL;
}

static bool load_file(IdlProgram *program, const SpryIdlFile *file, GError **error) {
    g_autoptr(GHashTable) included = g_hash_table_new(idl_hash_name, g_str_equal);
    for (size_t i = 0; i < file->includes.len; i++) {
        const SpryIdlInclude *include = &file->includes.entries[i];
        g_hash_table_insert(included, (char *)include->path.data, file_at(program, include->file));
    }
    g_autofree char *name = cli_printable(file->name, "");
    program->allows_neg_keys = file->allow_neg_keys;
    return idl_load_text(program, name, (const char *)file->text.data, file->text.len, included)
           || cli_fail(error, CLI_EXIT_FAILURE, "the server's IDL cannot be used; name a file with --idl\n%s",
                       program->error);
}

bool cli_catalog_from_server(CliCatalog *catalog, IdlProgram *program, const SpryIdl *idl, GError **error) {
    *catalog = (CliCatalog){ program, idl_array(program), true };
    if (idl->services.len > MAX_SERVICES)
        return cli_fail(error, CLI_EXIT_FAILURE, "the server lists more than %d services", MAX_SERVICES);
    for (size_t i = 0; i < idl->files.len; i++)
        if (!load_file(program, &idl->files.items[i], error))
            return false;
    for (size_t i = 0; i < idl->services.len; i++) {
        const SpryIdlService *service = &idl->services.items[i];
        const IdlFile *file = service->has_file ? file_at(program, service->file) : NULL;
        const char *defined_as = service->definition.len ? service->definition.data : "";
        add_service(catalog, (CliService){ idl_keep(program, cli_printable(service->name, "")),
                                           file ? g_hash_table_lookup(file->services, defined_as) : NULL, i == 0 });
    }
    return true;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The nearest of `names`, or else a list of them. */
static const char *advise(IdlProgram *program, const char *name, GHashTable *names) {
    const char *nearest = idl_suggest(program, name, names);
    guint count;
    g_autofree const char **sorted = (const char **)g_hash_table_get_keys_as_array(names, &count);
    if (*nearest || !count)
        return nearest;
    qsort(sorted, count, sizeof *sorted, compare_names);
    GString *list = g_string_new("; there are: ");
    for (guint i = 0; i < count && i <= MOST_LISTED; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", i < MOST_LISTED ? sorted[i] : "...");
    return idl_keep(program, g_string_free(list, false));
}

static const char *owner_of(const CliCatalog *catalog) {
    return catalog->is_reflected ? "the server" : "the IDL";
}

static const CliService *find_service(const CliCatalog *catalog, const char *name, GError **error) {
    GHashTable *names = idl_name_table(catalog->program);
    for (guint i = 0; i < catalog->services->len; i++) {
        const CliService *service = catalog->services->pdata[i];
        g_hash_table_add(names, (char *)service->name);
        if (!g_str_equal(service->name, name))
            continue;
        if (!service->definition)
            cli_fail(error, CLI_EXIT_FAILURE, "the server has no IDL for %s; name its file with --idl", name);
        return service->definition ? service : NULL;
    }
    cli_fail(error, CLI_EXIT_USAGE, "%s has no service \"%s\"%s", owner_of(catalog), name,
             advise(catalog->program, name, names));
    return NULL;
}

static const IdlMethod *method_of(const CliService *service, const char *name) {
    const IdlMethod *method = NULL;
    for (const IdlDefinition *level = service->definition; level && !method; level = level->base)
        method = g_hash_table_lookup(level->members, name);
    return method;
}

static void refuse_method(const CliCatalog *catalog, const CliService *only, const char *name, GError **error) {
    GHashTable *names = idl_name_table(catalog->program);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < catalog->services->len; i++) {
        const CliService *service = catalog->services->pdata[i];
        if (only && service != only)
            continue;
        if (!service->definition && service->is_primary) {
            find_service(catalog, service->name, error);
            return;
        }
        for (const IdlDefinition *level = service->definition; level && g_hash_table_add(seen, (void *)level);
             level = level->base)
            for (const IdlMethod *method = level->methods; method; method = method->next)
                g_hash_table_add(names, (char *)method->name.text);
    }
    cli_fail(error, CLI_EXIT_USAGE, "%s has no method \"%s\"%s", only ? only->name : owner_of(catalog), name,
             advise(catalog->program, name, names));
}

/* The service that a bare name means. In files, two services that inherit one method are as good as each other. */
static const CliService *find_provider(const CliCatalog *catalog, const char *name, GError **error) {
    const CliService *found = NULL, *rival = NULL;
    for (guint i = 0; i < catalog->services->len; i++) {
        const CliService *service = catalog->services->pdata[i];
        const IdlMethod *method = method_of(service, name);
        if (method && (!found || service->is_primary > found->is_primary)) {
            found = service;
            rival = NULL;
        } else if (method && service->is_primary == found->is_primary
                   && (catalog->is_reflected || method != method_of(found, name))) {
            rival = service;
        }
    }
    if (!found)
        refuse_method(catalog, NULL, name, error);
    else if (rival && catalog->is_reflected)
        cli_fail(error, CLI_EXIT_USAGE, "both %s and %s have the method %s; write %s:%s", found->name, rival->name,
                 name, found->name, name);
    else if (rival)
        cli_fail(error, CLI_EXIT_USAGE,
                 "both %s and %s have the method %s; write %s.%s, or %s:%s if the server multiplexes", found->name,
                 rival->name, name, found->name, name, found->name, name);
    return rival ? NULL : found;
}

const IdlMethod *cli_find_method(const CliCatalog *catalog, const char *name, const char **prefix, const char **owner,
                                 GError **error) {
    const char *mark = strrchr(name, strchr(name, ':') ? ':' : '.'), *bare = mark ? mark + 1 : name;
    const char *named = mark ? idl_keep(catalog->program, g_strndup(name, (size_t)(mark - name))) : NULL;
    bool goes_on_wire = mark && (*mark == ':' || catalog->is_reflected);
    if (goes_on_wire && *prefix && !g_str_equal(*prefix, named)) {
        cli_fail(error, CLI_EXIT_USAGE, "the address names the service %s, and the method names %s", *prefix, named);
        return NULL;
    }
    /* A server may have registered a service under a name that its IDL file does not know. */
    if (!named && *prefix && (catalog->is_reflected || find_service(catalog, *prefix, NULL)))
        named = *prefix;

    const CliService *service = named ? find_service(catalog, named, error) : find_provider(catalog, bare, error);
    const IdlMethod *method = service ? method_of(service, bare) : NULL;
    if (service && !method)
        refuse_method(catalog, service, bare, error);
    if (method && (goes_on_wire || (catalog->is_reflected && !service->is_primary)))
        *prefix = service->name;
    *owner = service ? service->name : NULL;
    return method;
}
