#include "cglib/objects.h"

#include "cglib/defaults.h"
#include "cglib/keys.h"
#include "cglib/losses.h"
#include "cglib/protocol.h"

#include <thrift/c_glib/thrift_struct.h>

/* A field of a generated struct that needs care: a map, a set, or one whose default stubs get wrong. */
typedef struct {
    const SpryType *type;
    glong offset, isset_offset; /* The second is 0 for a required field, which has no flag. */
    SpryBytes preset;           /* As in SpryCglibMember. */
    int32_t number;             /* That default, if it is an enum. */
} Member;

/* Constant once calls can use the class. */
typedef struct {
    GObjectFinalizeFunc finalize; /* The generated one, as is the next. */
    gint32 (*read)(ThriftStruct *object, ThriftProtocol *protocol, GError **error);
    GArray *members; /* NULL until they are mended. */
} Mend;

static GObjectClass *base_class; /* ThriftStruct's. Set before any other thread can need it. */

G_GNUC_CONST GQuark spry_stock_mend_quark(void);
G_DEFINE_QUARK(spry_stock_mend, spry_stock_mend)

/* A program may derive its own class from a generated one. */
static Mend *mend_of(GType type) {
    Mend *mend;
    while (!(mend = g_type_get_qdata(type, spry_stock_mend_quark())))
        type = g_type_parent(type);
    return mend;
}

static const Member *member_at(const Mend *mend, guint index) {
    return mend->members && index < mend->members->len ? &g_array_index(mend->members, Member, index) : NULL;
}

static void **slot_of(void *object, const Member *member) {
    return G_STRUCT_MEMBER_P(object, member->offset);
}

/* A generated finalizer empties its maps and sets, though a handler may hold them too. And it does not chain up, and so
 * leaks GObject's own data, 48 bytes an object. Where a later release does, running GObject's twice is harmless. */
static void finalize_fully(GObject *object) {
    const Mend *mend = mend_of(G_OBJECT_TYPE(object));
    const Member *member;
    for (guint i = 0; (member = member_at(mend, i)); i++)
        if (spry_stock_is_table(member->type))
            g_clear_pointer(slot_of(object, member), g_hash_table_unref);
    mend->finalize(object);
    base_class->finalize(object);
}

void spry_stock_mend_class(GType type) {
    GObjectClass *class = g_type_class_ref(type);
    if (!base_class)
        base_class = g_type_class_peek_parent(class);
    if (class->finalize == finalize_fully)
        return;
    Mend mend = { class->finalize, THRIFT_STRUCT_CLASS(class)->read, NULL };
    g_type_set_qdata(type, spry_stock_mend_quark(), g_memdup2(&mend, sizeof mend));
    class->finalize = finalize_fully;
}

static void mark_unset(void *object, const Member *member) {
    if (member->isset_offset)
        G_STRUCT_MEMBER(gboolean, object, member->isset_offset) = FALSE;
}

/* Stubs read a container or a struct into what the field holds already. */
static void empty_member(void *object, const Member *member) {
    const SpryType *type = member->type;
    void **slot = slot_of(object, member);
    if (type->kind == SPRY_KIND_ENUM || !*slot)
        return;
    if (spry_stock_is_table(type)) {
        g_hash_table_remove_all(*slot);
    } else if (type->kind != SPRY_KIND_LIST) {
        g_object_unref(*slot);
        *slot = g_object_new(type->stock->get_type(), NULL);
    } else if (spry_stock_is_flat_list(type)) {
        g_array_set_size(*slot, 0);
    } else {
        g_ptr_array_set_size(*slot, 0);
    }
}

/* The stub builds the default as it would a peer's value. It may then complain that required fields are missing. A
 * default that holds the struct which it is a default of would be built for ever, so the inner ones do without. */
static void read_default(const Mend *mend, void *object, const Member *member) {
    static _Thread_local GSList *building;
    if (g_slist_find(building, member))
        return;
    GSList frame = { (void *)member, building };
    building = &frame;
    SpryStockProtocol *protocol = spry_stock_protocol_new();
    if (spry_buffer_append(&protocol->in, member->preset.data, member->preset.len))
        mend->read(object, &protocol->parent, NULL);
    g_object_unref(protocol);
    building = frame.next;
}

/* As stubs do for a number's default, this leaves the field's flag unset. */
static void set_default(const Mend *mend, void *object, const Member *member) {
    empty_member(object, member);
    if (member->type->kind == SPRY_KIND_ENUM)
        G_STRUCT_MEMBER(int32_t, object, member->offset) = member->number;
    else
        read_default(mend, object, member);
    mark_unset(object, member);
}

static void construct(GObject *object) {
    base_class->constructed(object);
    const Mend *mend = mend_of(G_OBJECT_TYPE(object));
    const Member *member;
    for (guint i = 0; (member = member_at(mend, i)); i++) {
        if (spry_stock_needs_own_table(member->type)) {
            g_clear_pointer(slot_of(object, member), g_hash_table_unref);
            *slot_of(object, member) = spry_stock_table_new(member->type);
        }
        if (member->preset.len)
            set_default(mend, object, member);
    }
}

static bool has_compound_default(const Member *member) {
    return member->preset.len && member->type->kind != SPRY_KIND_ENUM;
}

/* Stubs add what was sent to a field's default, so defaults are taken out first, and put back where nothing came. */
static gint32 read_over_defaults(ThriftStruct *object, ThriftProtocol *protocol, GError **error) {
    const Mend *mend = mend_of(G_OBJECT_TYPE(object));
    const Member *member;
    for (guint i = 0; (member = member_at(mend, i)); i++)
        if (has_compound_default(member)) {
            empty_member(object, member);
            mark_unset(object, member);
        }
    gint32 status = mend->read(object, protocol, error);
    for (guint i = 0; (member = member_at(mend, i)); i++)
        if (has_compound_default(member) && member->isset_offset
            && !G_STRUCT_MEMBER(gboolean, object, member->isset_offset))
            set_default(mend, object, member);
    return status;
}

static glong size_in_object(SpryKind kind) {
    switch (kind) {
    case SPRY_KIND_I8:
        return sizeof(gint8);
    case SPRY_KIND_I16:
        return sizeof(gint16);
    case SPRY_KIND_BOOL:
    case SPRY_KIND_I32:
    case SPRY_KIND_ENUM:
        return sizeof(gint32);
    case SPRY_KIND_I64:
    case SPRY_KIND_DOUBLE:
        return sizeof(gint64);
    default:
        return sizeof(void *);
    }
}

/* Where a C compiler puts the next `size` bytes of a struct that so far has `*end`. */
static glong place(glong *end, glong size) {
    glong alignment = MIN(size, (glong)G_ALIGNOF(gint64)), offset = (*end + alignment - 1) / alignment * alignment;
    *end = offset + size;
    return offset;
}

static Member place_member(glong *end, const SpryField *field) {
    Member member = { .type = field->type, .offset = place(end, size_in_object(field->type->kind)) };
    if (!(field->flags & SPRY_FIELD_REQUIRED))
        member.isset_offset = place(end, sizeof(gboolean));
    return member;
}

/* Stubs get right the defaults of numbers and strings. One that they cannot hold stays as they made it. */
static void note_default(Member *member, const SpryType *layout, const SpryField *field) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    void *value = field->type->kind >= SPRY_KIND_ENUM ? spry_stock_default(layout, field, arena) : NULL;
    if (!value || !spry_stock_can_hold_field(layout, field, value))
        return;
    member->preset = spry_stock_preset(layout, field);
    member->number = field->type->kind == SPRY_KIND_ENUM ? *(const int32_t *)value : 0;
}

/* Takes `members`. `end` is where the last field should end. */
static bool install(GType type, GArray *members, glong end) {
    GTypeQuery query;
    g_type_query(type, &query);
    glong padding = (glong)query.instance_size - end;
    if (members->len && (padding < 0 || padding >= (glong)sizeof(gint64))) {
        g_array_unref(members);
        return false;
    }
    Mend *mend = mend_of(type);
    mend->members = members;
    ThriftStructClass *class = g_type_class_peek(type);
    const Member *member;
    for (guint i = 0; (member = member_at(mend, i)); i++) {
        if (member->preset.len || spry_stock_needs_own_table(member->type))
            class->parent.constructed = construct;
        if (has_compound_default(member))
            class->read = read_over_defaults;
    }
    return true;
}

bool spry_stock_has_mended_members(GType type) {
    return mend_of(type)->members != NULL;
}

bool spry_stock_mend_members(const SpryType *layout) {
    GArray *members = g_array_new(false, false, sizeof(Member));
    glong end = sizeof(ThriftStruct);
    for (uint32_t i = 0; i < layout->count; i++) {
        const SpryField *field = spry_field_by_id(layout, layout->stock->members[i].id);
        Member member = place_member(&end, field);
        note_default(&member, layout, field);
        if (member.preset.len || spry_stock_is_table(field->type))
            g_array_append_val(members, member);
    }
    return install(layout->stock->get_type(), members, end);
}

/* The return value comes first, and only exceptions follow it. */
bool spry_stock_mend_result(GType type, const SpryType *outcome) {
    const SpryField *returned = spry_field_by_id(outcome, 0);
    if (!returned || !spry_stock_is_table(returned->type))
        return true;
    glong end = sizeof(ThriftStruct);
    Member member = place_member(&end, returned);
    for (uint32_t i = 1; i < outcome->count; i++)
        place_member(&end, returned);
    return install(type, g_array_append_val(g_array_new(false, false, sizeof(Member)), member), end);
}
