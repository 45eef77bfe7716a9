#include "cli/value/reference.h"

#include "cli/value/signature.h"
#include "cli/value/tables.h"
#include "idl/model/diagnostic.h"
#include "wire/value/type.h"

static const char *enter_field(IdlProgram *program, const char *name, const IdlType **type, const void **value) {
    const IdlDefinition *owner = (*type)->definition;
    const IdlField *field = owner->fields;
    while (field && !g_str_equal(field->name.text, name))
        field = field->next;
    if (!field)
        return idl_format(program, "%s has no field \"%s\"%s", owner->name.text, name,
                          idl_suggest(program, name, owner->members));
    *type = field->use->type;
    if (!*value)
        return NULL;
    *value = cli_get_field(owner, field, *value);
    return *value ? NULL : idl_format(program, "its field %s is not set", name);
}

static const char *enter_item(IdlProgram *program, const char *name, const IdlType **type, const void **value) {
    guint64 index;
    bool is_sequence = (*type)->kind == IDL_LIST || (*type)->kind == IDL_SET;
    if (!is_sequence || !g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT32, &index, NULL))
        return idl_format(program, "%s has no part \"%s\"", cli_type_name(program, *type), name);
    const SprySpan *span = *value;
    if (span && index >= span->len)
        return idl_format(program, "it has no item %s, as there are %zu", name, span->len);
    if (span)
        *value = span->data + index * cli_stride(*type);
    *type = (*type)->item;
    return NULL;
}

const char *cli_follow_path(IdlProgram *program, const char *path, const IdlType **type, const void **value) {
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    const char *why = NULL;
    for (char **name = names; *name && !why; name++)
        why = (idl_has_fields((*type)->kind) ? enter_field : enter_item)(program, *name, type, value);
    return why;
}
