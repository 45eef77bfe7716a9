/* Decides what to compare with what. Definitions are matched by name, and types also by where they are used, which
 * finds those that were renamed. */
#include "idl/compat/compat.h"

#include "idl/compat/members.h"
#include "idl/compat/services.h"
#include "idl/compat/types.h"

#include <string.h>

enum {
    BASE_STEPS = 1 << 18, /* Allowed besides those that the size of the versions earns. */
};

typedef struct {
    IdlComparison comparison;
    const IdlFile *new_files[IDL_MAX_FILES]; /* By the index of an old file, its new version or NULL. */
    const IdlFile *old_files[IDL_MAX_FILES]; /* The reverse. */
    IdlFile arrivals; /* Its tables have the definitions that are new to their files, and so may have moved there. */
} Matcher;

/* The table in which `file` would have a definition of this kind. */
static GHashTable *scope_of(const IdlFile *file, IdlKind kind) {
    return kind == IDL_CONST ? file->constants : kind == IDL_SERVICE ? file->services : file->types;
}

static const IdlDefinition *find_namesake(const IdlFile *file, const IdlDefinition *definition) {
    const IdlDefinition *found =
        file ? g_hash_table_lookup(scope_of(file, definition->kind), definition->name.text) : NULL;
    return found && !found->is_dropped ? found : NULL;
}

/* Included files are matched by the path that names them, or failing that by their stem. */
static void match_files(Matcher *matcher, const IdlFile *was, const IdlFile *now) {
    if (matcher->new_files[was->index])
        return;
    matcher->new_files[was->index] = now;
    matcher->old_files[now->index] = was;
    GHashTable *by_path = idl_name_table(now->program);
    for (const IdlInclude *include = now->includes; include; include = include->next)
        g_hash_table_insert(by_path, (char *)include->path.text, include->file);
    for (const IdlInclude *include = was->includes; include; include = include->next) {
        const IdlFile *same_path = g_hash_table_lookup(by_path, include->path.text);
        const GPtrArray *same_stem = g_hash_table_lookup(now->included, include->stem);
        if (same_path || same_stem)
            match_files(matcher, include->file, same_path ? same_path : same_stem->pdata[0]);
    }
}

static void list_arrivals(Matcher *matcher, IdlProgram *newer) {
    matcher->arrivals = (IdlFile){ .types = idl_name_table(newer),
                                   .constants = idl_name_table(newer),
                                   .services = idl_name_table(newer) };
    for (guint i = 0; i < newer->files->len; i++)
        for (IdlDefinition *now = ((IdlFile *)newer->files->pdata[i])->definitions; now; now = now->next)
            if (!find_namesake(matcher->old_files[i], now))
                g_hash_table_insert(scope_of(&matcher->arrivals, now->kind), (char *)now->name.text, now);
}

static void compare_namespaces(IdlComparison *comparison, const IdlFile *was, const IdlFile *now) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, was->namespaces);
    for (void *language, *value; g_hash_table_iter_next(&iter, &language, &value);) {
        const IdlName *before = value, *after = g_hash_table_lookup(now->namespaces, language);
        if (!after)
            idl_report(comparison, IDL_WARNING, before->place, "the namespace for %s is removed", (char *)language);
        else if (strcmp(before->text, after->text) != 0)
            idl_report(comparison, IDL_WARNING, after->place, "the namespace for %s changes from %s to %s",
                       (char *)language, before->text, after->text);
    }
}

static void compare_constants(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now) {
    IdlPlace place = now->name.place;
    IdlLikeness likeness = idl_likeness(comparison, was->use->type, now->use->type, place);
    if (likeness != IDL_SAME)
        idl_report(comparison, IDL_WARNING, place, "constant %s changes from %s to %s", now->name.text,
                   idl_spell_type(comparison, was->use->type), idl_spell_type(comparison, now->use->type));
    if (likeness != IDL_DIFFERENT && !idl_same_value(comparison, was->value, now->value, place))
        idl_report(comparison, IDL_WARNING, place, "the value of constant %s changes", now->name.text);
}

static void compare_definitions(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now) {
    if (was->kind == IDL_SERVICE) {
        idl_compare_services(comparison, was, now);
    } else if (was->kind == IDL_CONST) {
        compare_constants(comparison, was, now);
    } else {
        g_autofree char *subject = g_strdup_printf("type %s", now->name.text);
        idl_compare_types(comparison, was->type, now->type, now->name.place, subject);
    }
    idl_compare_queued(comparison);
}

static void report_absence(IdlComparison *comparison, const IdlDefinition *was) {
    const IdlDefinition *successor = g_hash_table_lookup(comparison->successors, was);
    const char *keyword = idl_keyword(was->kind);
    if (successor && strcmp(successor->name.text, was->name.text) != 0)
        idl_report(comparison, IDL_WARNING, was->name.place, "%s %s is replaced by %s; code that uses it must change",
                   keyword, was->name.text, successor->name.text);
    else if (!successor && was->kind != IDL_TYPEDEF)
        idl_report(comparison, was->kind == IDL_CONST || was->kind == IDL_ENUM ? IDL_WARNING : IDL_ERROR,
                   was->name.place, "%s %s is removed", keyword, was->name.text);
}

/* What has left its file is judged last, since its uses are the best evidence of where it went. */
static void compare_files(Matcher *matcher, IdlFile *const *files, size_t count) {
    IdlComparison *comparison = &matcher->comparison;
    const IdlProgram *program = comparison->program;
    g_autoptr(GPtrArray) departed = g_ptr_array_new(), absent = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const IdlFile *new_file = matcher->new_files[files[i]->index];
        if (new_file)
            compare_namespaces(comparison, files[i], new_file);
        else if (comparison->is_unused)
            continue;
        for (IdlDefinition *was = files[i]->definitions; was && !program->error; was = was->next) {
            const IdlDefinition *now = find_namesake(new_file, was);
            if (now)
                compare_definitions(comparison, was, now);
            else
                g_ptr_array_add(departed, was);
        }
    }
    for (guint i = 0; i < departed->len && !program->error; i++) {
        IdlDefinition *was = departed->pdata[i];
        const IdlDefinition *now = find_namesake(&matcher->arrivals, was);
        if (now && !g_hash_table_contains(comparison->successors, was))
            compare_definitions(comparison, was, now);
        else
            g_ptr_array_add(absent, was);
    }
    for (guint i = 0; i < absent->len; i++)
        report_absence(comparison, absent->pdata[i]);
}

/* Several times what it takes to compare the program with itself. */
static size_t steps_earned(const IdlProgram *program) {
    size_t steps = program->constants_size / 4;
    for (guint i = 0; i < program->files->len; i++)
        steps += strlen(((const IdlFile *)program->files->pdata[i])->bare_text) / 2;
    return steps;
}

static int order_findings(const void *left, const void *right, void *older) {
    IdlPlace a = ((const IdlFinding *)left)->place, b = ((const IdlFinding *)right)->place;
    if (a.file->program != b.file->program)
        return a.file->program == older ? -1 : 1;
    if (a.file != b.file)
        return a.file->index < b.file->index ? -1 : 1;
    return (a.offset > b.offset) - (a.offset < b.offset);
}

GArray *idl_compare(IdlProgram *older, IdlProgram *newer) {
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(IdlFinding));
    Matcher *matcher = IDL_NEW(newer, Matcher);
    matcher->comparison = (IdlComparison){
        .program = newer,
        .findings = findings,
        .pairs = idl_pair_table(newer),
        .queue = idl_array(newer),
        .successors = idl_table(newer, NULL, NULL),
        .lost = idl_table(newer, NULL, NULL),
        .steps_left = BASE_STEPS + steps_earned(older) + steps_earned(newer),
    };
    IdlFile **files = (IdlFile **)older->files->pdata;
    size_t input = older->files->len - 1; /* It comes after all that it includes. */
    match_files(matcher, files[input], newer->files->pdata[newer->files->len - 1]);
    list_arrivals(matcher, newer);

    compare_files(matcher, &files[input], 1);
    /* A file that has only includes stands for them. */
    matcher->comparison.is_unused = files[input]->definitions != NULL;
    compare_files(matcher, files, input);
    if (newer->error)
        return NULL;
    g_array_sort_with_data(findings, order_findings, older);
    return g_steal_pointer(&findings);
}
