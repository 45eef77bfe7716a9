#include "idl/compat/services.h"

#include "idl/compat/members.h"
#include "idl/compat/types.h"

static const IdlType *result_of(const IdlMethod *method) {
    return method->result ? method->result->type : NULL;
}

static void compare_methods(IdlComparison *comparison, const IdlMethod *was, const IdlMethod *now,
                            const IdlDefinition *service) {
    g_autofree char *name = g_strdup_printf("%s.%s", service->name.text, now->name.text);
    g_autofree char *result = g_strdup_printf("the result of %s", name);
    if (was->is_oneway != now->is_oneway)
        idl_report(comparison, IDL_ERROR, now->name.place, "method %s %s", name,
                   now->is_oneway ? "becomes oneway, but old callers wait for its reply"
                                  : "is no longer oneway, but old callers do not read its reply");
    if (was->is_idempotent && !now->is_idempotent)
        idl_report(comparison, IDL_ERROR, now->name.place,
                   "method %s is no longer idempotent, but old callers may repeat it", name);
    idl_compare_types(comparison, result_of(was), result_of(now), now->name.place, result);
    idl_compare_signatures(comparison, was, now, name);
}

/* Compares the own methods of `was` with those that `now`, which may be NULL, has or inherits, and returns the rest.
 * The answer for a base is kept, so that the services which extend it do not each go through its methods. */
static const GPtrArray *match_methods(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now) {
    IdlPair *pair = idl_pair(comparison, was, now);
    if (pair->lost)
        return pair->lost;
    pair->lost = idl_array(comparison->program);
    if (!now) {
        for (IdlMethod *method = was->methods; method; method = method->next)
            g_ptr_array_add(pair->lost, method);
        return pair->lost;
    }
    const GPtrArray *uninherited = match_methods(comparison, was, now->base);
    for (guint i = 0; i < uninherited->len; i++) {
        IdlMethod *method = uninherited->pdata[i];
        const IdlMethod *namesake = g_hash_table_lookup(now->members, method->name.text);
        if (namesake)
            compare_methods(comparison, method, namesake, now);
        else
            g_ptr_array_add(pair->lost, method);
    }
    return pair->lost;
}

void idl_compare_services(IdlComparison *comparison, const IdlDefinition *was, const IdlDefinition *now) {
    if (was->base && g_strcmp0(was->base->name.text, now->base ? now->base->name.text : NULL) != 0)
        idl_report(comparison, IDL_WARNING, now->name.place, "service %s no longer extends %s", now->name.text,
                   was->base->name.text);
    for (const IdlDefinition *level = was; level; level = level->base) {
        const GPtrArray *lost = match_methods(comparison, level, now);
        if (!idl_take_steps(comparison, lost->len, now->name.place))
            return;
        for (guint i = 0; i < lost->len; i++) {
            IdlMethod *method = lost->pdata[i];
            if (g_hash_table_add(comparison->lost, method))
                idl_report(comparison, IDL_ERROR, method->name.place,
                           "method %s.%s is removed, but old callers may call it", now->name.text, method->name.text);
        }
    }
}
