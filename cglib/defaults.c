#include "cglib/defaults.h"

#include "wire/codec/codec.h"

SpryBytes spry_stock_preset(const SpryType *layout, const SpryField *field) {
    const SpryCglibMember *member = layout->stock->members;
    while (member->id != field->id)
        member++;
    return member->preset;
}

void *spry_stock_default(const SpryType *layout, const SpryField *field, SpryArena *arena) {
    SpryBytes preset = spry_stock_preset(layout, field);
    if (!preset.len)
        return NULL;
    SpryField only = { .name = field->name, .type = field->type, .id = field->id, .flags = SPRY_FIELD_POINTER };
    void *value;
    SpryType holder = { SPRY_KIND_STRUCT, sizeof value, layout->name, .count = 1, .fields = &only };
    SpryReader in = spry_reader(preset, arena, SIZE_MAX);
    return spry_binary_codec.read(&in, &holder, &value) ? value : NULL;
}
