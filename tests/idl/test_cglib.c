/* The tables of `spry gen --cglib`, linked to the output of Apache's compiler. */
#include "tests/support/suite.h"

#include "HTTPShop_spry.h"

static const SpryCglibTable *const shop = &my_shop_h_t_t_p_shop_spry_table;

static const SpryType *row_type(void) {
    return shop->service.methods[0].outcome->fields[0].type;
}

static void assert_field(const SpryType *owner, uint32_t position, int16_t id, SpryKind kind, uint16_t flags) {
    const SpryField *field = &owner->fields[position];
    ck_assert_int_eq(field->id, id);
    ck_assert_int_eq(field->type->kind, kind);
    ck_assert_int_eq(field->flags, SPRY_FIELD_POINTER | flags);
    ck_assert_uint_eq(field->offset, position * sizeof(void *));
}

START_TEST(table_lists_own_methods_and_the_base) {
    ck_assert_str_eq(shop->service.name, "HTTPShop");
    ck_assert_ptr_eq(shop->service.base, &my_shop_counter_spry_table.service);
    ck_assert_uint_eq(shop->service.count, 2);
    const SpryMethod *get = &shop->service.methods[0], *restock = &shop->service.methods[1];
    ck_assert_str_eq(get->name, "get_rowByID");
    ck_assert_uint_eq(get->flags, 0);
    ck_assert_int_eq(get->outcome->fields[1].id, 3);
    ck_assert_str_eq(get->outcome->fields[1].type->name, "SoldOut");
    ck_assert_uint_eq(restock->flags, SPRY_METHOD_ONEWAY | SPRY_METHOD_IDEMPOTENT);
    ck_assert_ptr_null(restock->outcome);
    ck_assert_uint_eq(my_shop_idle_spry_table.service.count, 0);
    ck_assert(!my_shop_idle_spry_table.structs[0]);
}
END_TEST

START_TEST(table_names_apaches_classes) {
    ck_assert_str_eq(g_type_name(shop->handler()), "MyShopHTTPShopHandler");
    ck_assert_str_eq(g_type_name(shop->processor()), "MyShopHTTPShopProcessor");
    ck_assert_str_eq(g_type_name(shop->client()), "MyShopHTTPShopClient");

    g_autoptr(GString) names = g_string_new(NULL);
    for (const SpryCglibGetType *get_type = shop->structs; *get_type; get_type++)
        g_string_append_printf(names, "%s ", g_type_name((*get_type)()) + strlen("MyShop"));
    ck_assert_str_eq(names->str, "HTTPShopGetRowByIDArgsType HTTPShopGetRowByIDResultType HTTPShopRestockArgsType "
                                 "shelf_rowType SoldOutType ChoiceType CrateType SKUCodeType ");
}
END_TEST

START_TEST(fields_are_pointers_by_ascending_id) {
    const SpryType *args = shop->service.methods[0].args, *row = row_type();
    assert_field(args, 0, 1, SPRY_KIND_MAP, 0);
    assert_field(args, 1, 2, SPRY_KIND_ENUM, 0);
    assert_field(row, 0, 2, SPRY_KIND_MAP, SPRY_FIELD_REQUIRED);
    assert_field(row, 1, 4, SPRY_KIND_STRING, 0);
    assert_field(row, 2, 7, SPRY_KIND_LIST, 0);
    ck_assert_uint_eq(row->required, 1);
    ck_assert_ptr_null(row->defaults);
    ck_assert_ptr_eq(row->fields[2].type->item, row);
    ck_assert_int_eq(row->fields[0].type->value->kind, SPRY_KIND_STRUCT); /* A union. */
}
END_TEST

START_TEST(sizes_cover_stock_objects_and_map_entries) {
    const SpryType *choices = row_type()->fields[0].type, *filter = shop->service.methods[0].args->fields[0].type;
    ck_assert_uint_ge(row_type()->size, sizeof(MyShopshelf_row));
    ck_assert_uint_ge(choices->value->size, sizeof(MyShopChoice) + sizeof(MyShopSKUCode));
    ck_assert_uint_eq(choices->value_offset, 8);
    ck_assert_uint_eq(choices->entry_size, 8 + choices->value->size);
    ck_assert_uint_ge(filter->value_offset, sizeof(SpryStr));
    ck_assert_uint_ge(filter->entry_size, filter->value_offset + filter->value->size);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, table_lists_own_methods_and_the_base);
    tcase_add_test(tests, table_names_apaches_classes);
    tcase_add_test(tests, fields_are_pointers_by_ascending_id);
    tcase_add_test(tests, sizes_cover_stock_objects_and_map_entries);
}
