/* A codec costs the C compiler milliseconds for each field, and saves a program nanoseconds each time that the field is
 * coded. So a file has an allowance of fields. It goes first to the structs that one message can hold many times. */
#include "idl/emit/allowance.h"

enum {
    ALLOWANCE = 240,
    STRUCT_COST = 2, /* In fields, beside its own. */
    MOST_REQUIRED = 64,
};

_Static_assert(ALLOWANCE - STRUCT_COST <= 256, "The library takes over no wider struct from a compiled decoder.");

static bool can_be_compiled(const IdlDefinition *definition) {
    unsigned required = 0;
    for (const IdlField *field = definition->fields; field; field = field->next)
        required += field->presence == IDL_FIELD_REQUIRED;
    return definition->kind != IDL_UNION && definition->count && required <= MOST_REQUIRED;
}

static void add_struct(GHashTable *set, const IdlType *type) {
    if (type && idl_has_fields(type->kind))
        g_hash_table_add(set, type->definition);
}

/* Those in containers, those that hold themselves, and all that these hold. */
static GHashTable *find_repeated(const IdlFile *file) {
    GHashTable *repeated = idl_table(file->program, NULL, NULL);
    for (guint i = 0; i < file->containers->len; i++) {
        const IdlType *container = file->containers->pdata[i];
        add_struct(repeated, container->item);
        add_struct(repeated, container->value);
    }
    for (guint i = file->structs->len; i-- > 0;) { /* Each comes before those that it holds by value. */
        const IdlDefinition *owner = file->structs->pdata[i];
        bool repeats = g_hash_table_contains(repeated, owner);
        for (const IdlField *field = owner->fields; field; field = field->next)
            repeats |= field->by_pointer;
        for (const IdlField *field = owner->fields; repeats && field; field = field->next)
            add_struct(repeated, field->use->type);
    }
    return repeated;
}

void idl_choose_compiled(const IdlFile *file, GHashTable *chosen) {
    GHashTable *repeated = find_repeated(file);
    size_t left = ALLOWANCE;
    for (int wants_repeated = true; wants_repeated >= 0; wants_repeated--) {
        for (IdlDefinition *each = file->definitions; each; each = each->next) {
            if (idl_has_fields(each->kind) && g_hash_table_contains(repeated, each) == wants_repeated
                && can_be_compiled(each) && each->count + STRUCT_COST <= left) {
                left -= each->count + STRUCT_COST;
                g_hash_table_add(chosen, each);
            }
        }
    }
}
