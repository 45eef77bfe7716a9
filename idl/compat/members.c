#include "idl/compat/members.h"

#include "idl/compat/types.h"

#include <string.h>

typedef enum {
    FIELDS,
    ARGUMENTS,
    EXCEPTIONS,
} Role;

static const char *const nouns[] = { "field", "argument", "exception" };

/* Two versions of a list of fields. */
typedef struct {
    IdlComparison *comparison;
    const IdlDefinition *was, *now;
    Role role;
    const char *owner;
    bool is_void; /* Exceptions: their method returns nothing. */
} Lists;

/* Such as `field "title" (id 1) of Book`. The caller frees it. */
static char *describe(const Lists *lists, const IdlField *field) {
    return g_strdup_printf("%s \"%s\" (id %d) of %s", nouns[lists->role], field->name.text, field->id, lists->owner);
}

static IdlPresence presence_of(const Lists *lists, const IdlField *field) {
    return lists->role == EXCEPTIONS ? IDL_FIELD_PLAIN : field->presence;
}

static const char *explain_id(const IdlField *field) {
    return field->id < 0 ? "; an id that is not written depends on the position, so add such members last" : "";
}

static bool differ_on_wire(const Lists *lists, const IdlField *was, const IdlField *now) {
    return idl_likeness(lists->comparison, was->use->type, now->use->type, now->id_place) == IDL_DIFFERENT;
}

/* Whether `now`, which has the id of `was`, is another field and not the same one renamed. A name that passes to a
 * field of another type is no sign of that: it is how a field is retired in favour of a wider one. */
static bool reuses_id(const Lists *lists, const IdlField *was, const IdlField *now) {
    if (strcmp(was->name.text, now->name.text) == 0)
        return false;
    const IdlField *namesake = g_hash_table_lookup(lists->now->members, was->name.text);
    return differ_on_wire(lists, was, now) || g_hash_table_contains(lists->was->members, now->name.text)
           || (namesake && !differ_on_wire(lists, was, namesake));
}

/* An exception's type is its meaning, and only its id is sent. One that existed beside `was` is not `was` renamed. */
static bool is_another_exception(const Lists *lists, const IdlField *was, const IdlField *now) {
    const IdlDefinition *before = was->use->type->definition, *after = now->use->type->definition;
    if (lists->role != EXCEPTIONS || !before || !after || strcmp(before->name.text, after->name.text) == 0)
        return false;
    const GPtrArray *old_files = was->id_place.file->program->files;
    for (guint i = 0; i < old_files->len; i++) {
        const IdlDefinition *found = g_hash_table_lookup(((IdlFile *)old_files->pdata[i])->types, after->name.text);
        if (found && found->kind == IDL_EXCEPTION)
            return true;
    }
    return false;
}

static void compare_presence(const Lists *lists, const IdlField *was, const IdlField *now, const char *subject) {
    IdlPresence before = presence_of(lists, was), after = presence_of(lists, now);
    if (before == after)
        return;
    if (after == IDL_FIELD_REQUIRED)
        idl_report(lists->comparison, IDL_ERROR, now->id_place, "%s becomes required, but old peers may leave it out",
                   subject);
    else if (before == IDL_FIELD_REQUIRED)
        idl_report(lists->comparison, IDL_ERROR, now->id_place,
                   "%s is no longer required, but old peers refuse a message without it", subject);
    else
        idl_report(lists->comparison, IDL_WARNING, now->id_place, "%s %s optional; code that uses it must change",
                   subject, after == IDL_FIELD_OPTIONAL ? "becomes" : "is no longer");
}

static void compare_field(const Lists *lists, const IdlField *was, const IdlField *now) {
    IdlComparison *comparison = lists->comparison;
    if (reuses_id(lists, was, now)) {
        idl_report(comparison, IDL_ERROR, now->id_place,
                   "id %d of %s is reused: it was \"%s\" (%s), and is \"%s\" (%s)%s", now->id, lists->owner,
                   was->name.text, idl_spell_type(comparison, was->use->type), now->name.text,
                   idl_spell_type(comparison, now->use->type), explain_id(now));
        return;
    }
    g_autofree char *subject = describe(lists, was);
    if (strcmp(was->name.text, now->name.text) != 0)
        idl_report(comparison, IDL_WARNING, now->id_place,
                   "%s is renamed to \"%s\"; if its meaning changes too, the id is reused, so give it a new one",
                   subject, now->name.text);
    if (is_another_exception(lists, was, now))
        idl_report(comparison, IDL_ERROR, now->id_place, "%s passes to %s, which old callers take for %s", subject,
                   idl_spell_type(comparison, now->use->type), idl_spell_type(comparison, was->use->type));
    compare_presence(lists, was, now, subject);
    if (idl_compare_types(comparison, was->use->type, now->use->type, now->id_place, subject)
        && !idl_same_value(comparison, was->value, now->value, now->id_place))
        idl_report(comparison, IDL_WARNING, now->id_place,
                   "the default of %s changes, so old and new peers differ when it is left out", subject);
}

/* No new field has its id. */
static void report_vacated(const Lists *lists, const IdlField *was) {
    g_autofree char *subject = describe(lists, was);
    const IdlField *namesake = g_hash_table_lookup(lists->now->members, was->name.text);
    if (namesake)
        idl_report(lists->comparison, IDL_ERROR, namesake->id_place, "%s moves to id %d%s", subject, namesake->id,
                   explain_id(namesake));
    else
        idl_report(lists->comparison, IDL_ERROR, was->id_place, "%s is removed, %s", subject,
                   presence_of(lists, was) == IDL_FIELD_REQUIRED ? "but old peers refuse a message without it"
                                                                 : "so what old peers send in it is lost");
}

/* No old field has its id. */
static void judge_addition(const Lists *lists, const IdlField *now, int highest_old_id) {
    g_autofree char *subject = describe(lists, now);
    if (presence_of(lists, now) == IDL_FIELD_REQUIRED)
        idl_report(lists->comparison, IDL_ERROR, now->id_place, "%s is new and required, but old peers do not send it",
                   subject);
    else if (now->id > 0 && now->id < highest_old_id)
        idl_report(lists->comparison, IDL_ERROR, now->id_place,
                   "%s fills a gap, so it may reuse the id of a removed %s; give it an id above %d", subject,
                   nouns[lists->role], highest_old_id);
    else if (lists->role == EXCEPTIONS)
        idl_report(lists->comparison, lists->is_void ? IDL_ERROR : IDL_WARNING, now->id_place,
                   "%s is new, and old callers take it for %s", subject,
                   lists->is_void ? "success, since the method is void" : "a missing result");
}

static void compare_lists(const Lists *lists) {
    if (!idl_take_steps(lists->comparison, 1 + lists->was->count + lists->now->count, lists->now->name.place))
        return;
    g_autoptr(GHashTable) unmatched = g_hash_table_new(NULL, NULL); /* New fields, by id. */
    for (IdlField *now = lists->now->fields; now; now = now->next)
        g_hash_table_insert(unmatched, GINT_TO_POINTER(now->id), now);

    int highest_id = 0;
    bool is_shifted = false;
    for (const IdlField *was = lists->was->fields; was; was = was->next) {
        highest_id = MAX(highest_id, was->id);
        void *now;
        if (g_hash_table_steal_extended(unmatched, GINT_TO_POINTER(was->id), NULL, &now)) {
            compare_field(lists, was, now);
            is_shifted |= ((const IdlField *)now)->index != was->index;
        } else {
            report_vacated(lists, was);
        }
    }
    for (const IdlField *now = lists->now->fields; now; now = now->next)
        if (g_hash_table_contains(unmatched, GINT_TO_POINTER(now->id)))
            judge_addition(lists, now, highest_id);
    if (is_shifted && lists->role == ARGUMENTS && lists->now->count >= lists->was->count)
        idl_report(lists->comparison, IDL_WARNING, lists->now->name.place,
                   "the arguments of %s change places; code that passes them must change", lists->owner);
}

void idl_compare_signatures(IdlComparison *comparison, const IdlMethod *was, const IdlMethod *now, const char *name) {
    compare_lists(&(Lists){ comparison, was->args, now->args, ARGUMENTS, name, false });
    compare_lists(&(Lists){ comparison, was->throws, now->throws, EXCEPTIONS, name, !was->result });
}

static void compare_structs(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now,
                            const char *owner) {
    if (was->kind != IDL_UNION && now->kind == IDL_UNION)
        idl_report(comparison, IDL_ERROR, now->name.place,
                   "%s becomes a union, but old peers may set several of its fields, or none", owner);
    else if (was->kind == IDL_UNION && now->kind != IDL_UNION)
        idl_report(comparison, IDL_ERROR, now->name.place,
                   "%s is no longer a union, but old peers expect exactly one of its fields", owner);
    compare_lists(&(Lists){ comparison, was, now, FIELDS, owner, false });
}

static void compare_enums(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now,
                          const char *owner) {
    if (!idl_take_steps(comparison, 1 + was->count, now->name.place))
        return;
    for (const IdlEnumerator *value = was->enumerators; value; value = value->next) {
        const IdlEnumerator *namesake = g_hash_table_lookup(now->members, value->name.text);
        const IdlEnumerator *heir = g_hash_table_lookup(now->numbers, &value->number);
        if (namesake && namesake->number == value->number)
            continue;
        const IdlEnumerator *heir_before = heir ? g_hash_table_lookup(was->members, heir->name.text) : NULL;
        g_autofree char *subject =
            g_strdup_printf("value \"%s\" (%d) of %s", value->name.text, (int)value->number, owner);
        if (namesake)
            idl_report(comparison, IDL_ERROR, namesake->name.place, "%s becomes %d", subject, (int)namesake->number);
        else if (!heir)
            idl_report(comparison, IDL_ERROR, value->name.place, "%s is removed, but old peers may send it", subject);
        else if (heir_before && heir_before->number != value->number)
            idl_report(comparison, IDL_ERROR, heir->name.place, "%s is removed, and its number is reused for \"%s\"",
                       subject, heir->name.text);
        else
            idl_report(comparison, IDL_WARNING, heir->name.place,
                       "%s is renamed to \"%s\"; if its meaning changes too, give it a new number", subject,
                       heir->name.text);
    }
}

/* A queue, not recursion: a chain of structs may be of any length. */
void idl_compare_queued(IdlComparison *comparison) {
    for (guint i = 0; i < comparison->queue->len && !comparison->program->error; i++) {
        const IdlPair *pair = comparison->queue->pdata[i];
        const IdlDefinition *was = ((const IdlType *)pair->was)->definition;
        const IdlDefinition *now = ((const IdlType *)pair->now)->definition;
        g_autofree char *owner = strcmp(was->name.text, now->name.text) == 0
                                     ? g_strdup(now->name.text)
                                     : g_strdup_printf("%s (in place of %s)", now->name.text, was->name.text);
        (was->kind == IDL_ENUM ? compare_enums : compare_structs)(comparison, was, now, owner);
    }
    g_ptr_array_set_size(comparison->queue, 0);
}
