#include "cglib/losses.h"

#include "cglib/defaults.h"
#include "cglib/keys.h"
#include "wire/value/walk.h"

#include <math.h>

typedef struct {
    const char *what;
    const SpryType *type; /* With `field`: the innermost field that holds it. */
    const SpryField *field;
} Loss;

/* Who makes the table of a map or a set. */
typedef enum {
    MADE_BY_STUBS,
    MADE_BY_SPRY,
    MADE_BY_CALLER, /* The result that a stock client fills. */
} Maker;

static bool check_value(const SpryType *type, void *value, Maker maker, Loss *loss);

static bool lose(Loss *loss, const char *what) {
    loss->what = what;
    return false;
}

static bool needs_check(const SpryType *type) {
    return type->kind >= SPRY_KIND_STRUCT || type->kind == SPRY_KIND_STRING;
}

/* Stubs make no table for a set inside a container, so it stays NULL. */
static bool check_item(const SpryType *type, void *item, Loss *loss) {
    if (type->kind == SPRY_KIND_SET && ((const SprySpan *)item)->len)
        return lose(loss, "a set inside a container");
    return !needs_check(type) || check_value(type, item, MADE_BY_STUBS, loss);
}

/* Stubs leave out a key that is NULL as a pointer, and write a map by looking up each key, which never finds NaN. */
static bool check_key(const SpryType *container, void *key, Loss *loss) {
    const SpryType *type = container->item;
    if (type->kind == SPRY_KIND_SET)
        return lose(loss, "a set inside a container");
    if (type->kind == SPRY_KIND_ENUM && *(const int32_t *)key == 0)
        return lose(loss, "an enum of 0 as a key or in a set");
    if (type->kind == SPRY_KIND_DOUBLE && container->kind == SPRY_KIND_MAP && isnan(*(const double *)key))
        return lose(loss, "NaN as a key");
    return check_item(type, key, loss);
}

/* No NaN equals another, so they pile up under any hash. */
static bool has_many_nans(const SpryType *type, const SprySpan *entries) {
    size_t count = 0;
    for (size_t i = 0; type->item->kind == SPRY_KIND_DOUBLE && i < entries->len; i++)
        count += isnan(*(const double *)(entries->data + i * spry_stride(type))) != 0;
    return count > SPRY_MAX_COLLIDING_KEYS;
}

static bool check_table(const SpryType *type, const SprySpan *entries, Maker maker, Loss *loss) {
    if (maker == MADE_BY_STUBS && type->item->kind == SPRY_KIND_BINARY && entries->len > 1)
        return lose(loss, "several binary keys inside a container");
    bool is_own = maker == MADE_BY_SPRY && spry_stock_needs_own_table(type);
    if (is_own ? has_many_nans(type, entries) : spry_stock_keys_collide(type, entries))
        return lose(loss, "so many keys that collide");
    return true;
}

static bool check_container(const SpryType *type, const SprySpan *items, Maker maker, Loss *loss) {
    bool is_list = type->kind == SPRY_KIND_LIST, is_map = type->kind == SPRY_KIND_MAP;
    if (is_list && !needs_check(type->item))
        return true;
    for (size_t i = 0; i < items->len; i++) {
        uint8_t *item = (uint8_t *)items->data + i * spry_stride(type);
        if (!(is_list ? check_item(type->item, item, loss) : check_key(type, item, loss))
            || (is_map && !check_item(type->value, item + type->value_offset, loss)))
            return false;
    }
    return is_list || check_table(type, items, maker, loss);
}

static SpryPointer *slot_of(const SpryField *field, uint8_t *base) {
    return (SpryPointer *)(base + field->offset);
}

static bool check_field(const SpryType *type, const SpryField *field, void *value, Loss *loss) {
    Maker maker = type->kind == SPRY_KIND_UNION ? MADE_BY_CALLER : type->stock ? MADE_BY_SPRY : MADE_BY_STUBS;
    if (!value || !needs_check(field->type) || check_value(field->type, value, maker, loss))
        return true;
    if (!loss->field)
        *loss = (Loss){ loss->what, type, field };
    return false;
}

static uint32_t count_members(const SpryType *type, uint8_t *base) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < type->count; i++)
        count += *slot_of(&type->fields[i], base) != NULL;
    return count;
}

/* Apache's Python sends a union's defaults beside the member that was chosen. */
static bool settle_union(const SpryType *type, uint8_t *base, Loss *loss) {
    if (count_members(type, base) <= 1)
        return true;
    g_autoptr(SpryArena) arena = spry_arena_new();
    for (const SpryField *field = type->fields; field < type->fields + type->count; field++) {
        SpryPointer *slot = slot_of(field, base);
        if (*slot && spry_value_equal(field->type, *slot, spry_stock_default(type, field, arena)))
            *slot = NULL;
    }
    return count_members(type, base) == 1 || lose(loss, "a union with several members");
}

static bool check_struct(const SpryType *type, uint8_t *base, Loss *loss) {
    if (type->stock && type->stock->is_union && !settle_union(type, base, loss))
        return false;
    for (const SpryField *field = type->fields; field < type->fields + type->count; field++)
        if (!check_field(type, field, *slot_of(field, base), loss))
            return false;
    return true;
}

static bool check_value(const SpryType *type, void *value, Maker maker, Loss *loss) {
    const SprySpan *span = value;
    if (type->kind == SPRY_KIND_STRING)
        return !span->len || !memchr(span->data, '\0', span->len) || lose(loss, "a string with a NUL");
    if (type->kind == SPRY_KIND_UNION) { /* Only an outcome is one. */
        const SpryField *field = spry_field_by_tag(type, *(const int32_t *)value);
        return !field || check_field(type, field, *slot_of(field, value), loss);
    }
    if (type->kind == SPRY_KIND_STRUCT)
        return !type->count || check_struct(type, value, loss);
    return check_container(type, span, maker, loss);
}

bool spry_stock_can_hold(const SpryType *type, void *value, SpryFaultText *why) {
    Loss loss = { 0 };
    check_value(type, value, MADE_BY_STUBS, &loss);
    if (!loss.field)
        return true;
    g_snprintf(why->text, sizeof why->text, "c_glib stubs cannot hold %s, at %s.%s", loss.what, loss.type->name,
               loss.field->name);
    return false;
}

bool spry_stock_can_hold_field(const SpryType *type, const SpryField *field, void *value) {
    return check_field(type, field, value, &(Loss){ 0 });
}
