#include "idl/front/checker.h"

#include "idl/front/constants.h"
#include "idl/front/layout.h"
#include "idl/front/scope.h"
#include "idl/model/diagnostic.h"

typedef struct {
    IdlFile *file;
    GHashTable *containers; /* Those in the file's list. */
    unsigned depth;
} Checker;

static bool resolve(Checker *checker, IdlTypeUse *use);

/* Follows a chain of typedefs in a loop, since it may be of any length. */
static bool resolve_typedef(Checker *checker, IdlDefinition *first) {
    IdlDefinition *last = first;
    while (!last->type) {
        if (last->is_resolving)
            return idl_fail(last->name.place, "typedef \"%s\" is defined in terms of itself", last->name.text);
        last->is_resolving = true;
        IdlTypeUse *use = last->use;
        if (use->kind == IDL_NAMED) {
            last = use->definition = idl_require(IDL_SCOPE_TYPES, use->name);
            if (!last)
                return false;
        } else if (resolve(checker, use)) {
            last->type = use->type;
        } else {
            return false;
        }
    }
    for (IdlDefinition *link = first; !link->type; link = link->use->definition)
        link->type = link->use->type = last->type;
    return true;
}

static void note_containers(Checker *checker, IdlType *type) {
    if (!type || !idl_is_container(type->kind) || !g_hash_table_add(checker->containers, type))
        return;
    note_containers(checker, type->item);
    note_containers(checker, type->value);
    g_ptr_array_add(checker->file->containers, type);
}

static bool resolve_container(Checker *checker, IdlTypeUse *use) {
    if (++checker->depth <= IDL_MAX_DEPTH) {
        if (!resolve(checker, use->item) || (use->value && !resolve(checker, use->value)))
            return false;
        checker->depth--;
        use->type =
            idl_container(checker->file->program, use->kind, use->item->type, use->value ? use->value->type : NULL);
        if (use->type->depth <= IDL_MAX_DEPTH)
            return true;
    }
    return idl_fail(use->name.place, "nested more than %d deep", IDL_MAX_DEPTH);
}

static bool resolve(Checker *checker, IdlTypeUse *use) {
    if (use->kind == IDL_NAMED) {
        use->definition = idl_require(IDL_SCOPE_TYPES, use->name);
        if (!use->definition || !resolve_typedef(checker, use->definition))
            return false;
        use->type = use->definition->type;
    } else if (!idl_is_container(use->kind)) {
        use->type = &checker->file->program->base_types[use->kind];
    } else if (!resolve_container(checker, use)) {
        return false;
    }
    note_containers(checker, use->type);
    return true;
}

static bool resolve_fields(Checker *checker, IdlDefinition *owner) {
    unsigned defaults = 0;
    for (IdlField *field = owner->fields; field; field = field->next) {
        if (!resolve(checker, field->use))
            return false;
        if (owner->kind != IDL_UNION)
            continue;
        field->presence = IDL_FIELD_PLAIN;
        if (field->literal && ++defaults > 1)
            return idl_fail(field->name.place, "only one member of a union can have a default");
    }
    return true;
}

static bool resolve_method(Checker *checker, IdlMethod *method) {
    if (method->is_oneway && method->result)
        return idl_fail(method->result->name.place, "a oneway function cannot return a value");
    if (method->is_oneway && method->throws->fields)
        return idl_fail(method->throws->fields->id_place, "a oneway function cannot throw");
    if ((method->result && !resolve(checker, method->result)) || !resolve_fields(checker, method->args)
        || !resolve_fields(checker, method->throws))
        return false;
    for (IdlField *arg = method->args->fields; arg; arg = arg->next) {
        arg->is_optional_arg = arg->presence == IDL_FIELD_OPTIONAL;
        if (arg->is_optional_arg)
            arg->presence = IDL_FIELD_PLAIN;
    }
    for (const IdlField *thrown = method->throws->fields; thrown; thrown = thrown->next) {
        if (thrown->id == 0)
            return idl_fail(thrown->id_place, "the id 0 is that of the result, so no exception can have it");
        if (thrown->use->type->kind != IDL_EXCEPTION)
            return idl_fail(thrown->use->name.place, "\"%s\" is thrown but is not an exception",
                            thrown->use->name.text);
    }
    return true;
}

static bool resolve_definition(Checker *checker, IdlDefinition *definition) {
    if (definition->kind == IDL_TYPEDEF && !resolve_typedef(checker, definition))
        return false;
    if (definition->use)
        return resolve(checker, definition->use);
    if (definition->base_name.text) {
        definition->base = idl_require(IDL_SCOPE_SERVICES, definition->base_name);
        if (!definition->base)
            return false;
    }
    for (IdlMethod *method = definition->methods; method; method = method->next)
        if (!resolve_method(checker, method))
            return false;
    return resolve_fields(checker, definition);
}

static bool check_inheritance(const IdlDefinition *service) {
    unsigned depth = 0;
    for (const IdlDefinition *base = service->base; base; base = base->base) {
        if (base == service)
            return idl_fail(service->base_name.place, "service \"%s\" extends itself", service->name.text);
        if (++depth > IDL_MAX_DEPTH)
            return idl_fail(service->base_name.place, "services extend each other more than %d deep", IDL_MAX_DEPTH);
        for (const IdlMethod *method = service->methods; method; method = method->next)
            if (g_hash_table_contains(base->members, method->name.text))
                return idl_fail(method->name.place, "function \"%s\" is already defined in service \"%s\"",
                                method->name.text, base->name.text);
    }
    return true;
}

static const IdlName *find_undefined(const IdlTypeUse *use) {
    if (!use)
        return NULL;
    if (use->kind == IDL_NAMED) {
        const IdlDefinition *named = idl_find(use->name.place.file, IDL_SCOPE_TYPES, use->name.text);
        return !named || named->is_dropped ? &use->name : NULL;
    }
    const IdlName *name = find_undefined(use->item);
    return name ? name : find_undefined(use->value);
}

/* Apache's compiler looks at a typedef only when something uses it. A use of a dropped one still fails, at its cause.
 */
static void drop_dangling_typedefs(IdlFile *file) {
    for (IdlDefinition **link = &file->definitions; *link;) {
        IdlDefinition *definition = *link;
        const IdlName *name = definition->kind == IDL_TYPEDEF ? find_undefined(definition->use) : NULL;
        if (name) {
            idl_warn(name->place, "type \"%s\" is not defined, so typedef \"%s\" is left out", name->text,
                     definition->name.text);
            definition->is_dropped = true;
            *link = definition->next;
        } else {
            link = &definition->next;
        }
    }
}

bool idl_check(IdlFile *file) {
    g_autoptr(GHashTable) containers = g_hash_table_new(NULL, NULL);
    Checker checker = { .file = file, .containers = containers };
    file->containers = idl_array(file->program);
    if (!idl_declare(file))
        return false;
    drop_dangling_typedefs(file);
    for (IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (!resolve_definition(&checker, definition))
            return false;
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (!check_inheritance(definition))
            return false;
    return idl_evaluate(file) && idl_lay_out(file);
}
