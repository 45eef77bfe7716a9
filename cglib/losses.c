#include "cglib/losses.h"

#include "wire/type.h"

#include <math.h>

typedef struct {
    const char *what;
    const SpryType *type; /* With `field`: the innermost field that holds it. */
    const SpryField *field;
} Loss;

static bool check_value(const SpryType *type, const void *value, Loss *loss);

static bool lose(Loss *loss, const char *what) {
    loss->what = what;
    return false;
}

static bool has_parts(const SpryType *type) {
    return type->kind >= SPRY_KIND_STRUCT;
}

/* Stubs make no table for a set inside a container, so it stays NULL. */
static bool check_item(const SpryType *type, const void *item, Loss *loss) {
    if (type->kind == SPRY_KIND_SET && ((const SprySpan *)item)->len)
        return lose(loss, "a set inside a container");
    return !has_parts(type) || check_value(type, item, loss);
}

/* Stubs leave out a key that is NULL as a pointer, and write a map by looking up each key, which never finds NaN. */
static bool check_key(const SpryType *container, const void *key, Loss *loss) {
    const SpryType *type = container->item;
    if (type->kind == SPRY_KIND_SET)
        return lose(loss, "a set inside a container");
    if (type->kind == SPRY_KIND_ENUM && *(const int32_t *)key == 0)
        return lose(loss, "an enum of 0 as a key or in a set");
    if (type->kind == SPRY_KIND_DOUBLE && container->kind == SPRY_KIND_MAP && isnan(*(const double *)key))
        return lose(loss, "NaN as a key");
    return check_item(type, key, loss);
}

static bool check_container(const SpryType *type, const SprySpan *items, Loss *loss) {
    bool is_list = type->kind == SPRY_KIND_LIST, is_map = type->kind == SPRY_KIND_MAP;
    if (is_list && !has_parts(type->item))
        return true;
    for (size_t i = 0; i < items->len; i++) {
        const uint8_t *item = items->data + i * (is_map ? type->entry_size : type->item->size);
        if (!(is_list ? check_item(type->item, item, loss) : check_key(type, item, loss))
            || (is_map && !check_item(type->value, item + type->value_offset, loss)))
            return false;
    }
    return true;
}

static bool check_field(const SpryType *type, const SpryField *field, const uint8_t *base, Loss *loss) {
    const void *value = has_parts(field->type) ? *(const SpryPointer *)(base + field->offset) : NULL;
    if (!value || check_value(field->type, value, loss))
        return true;
    if (!loss->field)
        *loss = (Loss){ loss->what, type, field };
    return false;
}

static bool check_value(const SpryType *type, const void *value, Loss *loss) {
    if (type->kind == SPRY_KIND_UNION) { /* Only an outcome is one. */
        const SpryField *field = spry_field_by_tag(type, *(const int32_t *)value);
        return !field || check_field(type, field, value, loss);
    }
    if (type->kind != SPRY_KIND_STRUCT)
        return check_container(type, value, loss);
    for (uint32_t i = 0; i < type->count; i++)
        if (!check_field(type, &type->fields[i], value, loss))
            return false;
    return true;
}

bool spry_stock_can_hold(const SpryType *type, const void *value, SpryFaultText *why) {
    Loss loss = { 0 };
    check_value(type, value, &loss);
    if (!loss.field)
        return true;
    g_snprintf(why->text, sizeof why->text, "c_glib stubs cannot hold %s, at %s.%s", loss.what, loss.type->name,
               loss.field->name);
    return false;
}
