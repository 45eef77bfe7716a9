/* Every field on a cycle of structs is a pointer, so that the choice does not depend on the order of the file. Cycles
 * are found with Tarjan's algorithm, which also finishes each struct after all that it holds by value. */
#include "idl/front/layout.h"

#include "idl/model/diagnostic.h"

enum {
    FIELD_SIZE = 24, /* The most that a field other than a struct takes, with its flag and padding. */
};

typedef struct Visit Visit;
struct Visit {
    IdlDefinition *definition;
    IdlField *next_field;
    unsigned order, lowest; /* When it was reached, and the earliest unfinished struct that it reaches. */
    Visit *caller;          /* Stands in for the call stack, which a long chain of structs would overflow. */
    Visit *below;           /* On the stack of unfinished structs. */
};

typedef struct {
    IdlFile *file;
    GHashTable *visits; /* By definition. */
    Visit *unfinished;
} Search;

static bool measure(IdlDefinition *owner) {
    size_t size = 0;
    owner->depth = 1;
    for (const IdlField *field = owner->fields; field; field = field->next) {
        const IdlDefinition *held = field->by_pointer ? NULL : idl_field_struct(field);
        size_t field_size = held ? held->size + 8 : FIELD_SIZE;
        size = owner->kind == IDL_UNION ? MAX(size, field_size) : size + field_size;
        owner->depth = MAX(owner->depth, held ? held->depth + 1 : 1);
        owner->has_defaults |= idl_field_has_default(owner, field);
        if (size > IDL_MAX_STRUCT_SIZE)
            return idl_fail(field->name.place, "\"%s\" would take over %d MiB", owner->name.text,
                            IDL_MAX_STRUCT_SIZE >> 20);
        if (owner->depth > IDL_MAX_DEPTH)
            return idl_fail(field->name.place, "structs are nested more than %d deep", IDL_MAX_DEPTH);
    }
    owner->size = size + 8;
    return true;
}

static Visit *enter(Search *search, IdlDefinition *definition, Visit *caller) {
    unsigned order = g_hash_table_size(search->visits);
    Visit *visit = g_new(Visit, 1);
    *visit = (Visit){ definition, definition->fields, order, order, caller, search->unfinished };
    g_hash_table_insert(search->visits, definition, visit);
    search->unfinished = visit;
    return visit;
}

/* The unfinished structs from `root` up all hold each other. They are the only ones they hold that have no size. */
static bool finish(Search *search, const Visit *root) {
    for (const Visit *visit = search->unfinished; visit != root->below; visit = visit->below)
        for (IdlField *field = visit->definition->fields; field; field = field->next)
            field->by_pointer = idl_field_struct(field) && idl_field_struct(field)->size == 0;
    for (; search->unfinished != root->below; search->unfinished = search->unfinished->below) {
        if (!measure(search->unfinished->definition))
            return false;
        g_ptr_array_add(search->file->structs, search->unfinished->definition);
    }
    return true;
}

static bool search_from(Search *search, IdlDefinition *start) {
    for (Visit *visit = enter(search, start, NULL); visit;) {
        if (!visit->next_field) {
            if (visit->lowest == visit->order && !finish(search, visit))
                return false;
            if (visit->caller)
                visit->caller->lowest = MIN(visit->caller->lowest, visit->lowest);
            visit = visit->caller;
            continue;
        }
        IdlDefinition *held = idl_field_struct(visit->next_field);
        visit->next_field = visit->next_field->next;
        if (!held || held->size)
            continue;
        const Visit *earlier = g_hash_table_lookup(search->visits, held);
        if (earlier)
            visit->lowest = MIN(visit->lowest, earlier->order);
        else
            visit = enter(search, held, visit);
    }
    return true;
}

bool idl_lay_out(IdlFile *file) {
    g_autoptr(GHashTable) visits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Search search = { .file = file, .visits = visits };
    file->structs = idl_array(file->program);
    for (IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (idl_has_fields(definition->kind) && !definition->size && !search_from(&search, definition))
            return false;
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        for (const IdlMethod *method = definition->methods; method; method = method->next)
            if (!measure(method->args))
                return false;
    return true;
}
