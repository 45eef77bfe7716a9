#include "rows.h"

#include <stdio.h>

/* A column of any type. */
typedef struct {
    const SpryType *type;
    const void *items;
    size_t item_size, len;
    SpryBytes nulls;
} Cells;

#define CELLS(type, of) ((Cells){ &(type), (of).values.items, sizeof *(of).values.items, (of).values.len, (of).nulls })

static Cells cells_of(const Column *column) {
    switch (column->which) {
    case COLUMN_BOOLS:
        return CELLS(spry_bool_type, column->bools);
    case COLUMN_TINYINTS:
        return CELLS(spry_i8_type, column->tinyints);
    case COLUMN_SMALLINTS:
        return CELLS(spry_i16_type, column->smallints);
    case COLUMN_INTS:
        return CELLS(spry_i32_type, column->ints);
    case COLUMN_BIGINTS:
        return CELLS(spry_i64_type, column->bigints);
    case COLUMN_DOUBLES:
        return CELLS(spry_double_type, column->doubles);
    case COLUMN_TEXTS:
        return CELLS(spry_string_type, column->texts);
    case COLUMN_BLOBS:
        return CELLS(spry_binary_type, column->blobs);
    default:
        return (Cells){ 0 };
    }
}

static void print_value(size_t column, const SpryType *type, const void *value) {
    g_autofree char *text = value ? spry_value_to_string(type, value) : NULL;
    printf("%s%s", column ? "\t" : "", text ? text : "NULL");
}

void print_headings(const Schema *schema) {
    for (size_t i = 0; i < schema->headings.len; i++)
        print_value(i, &spry_string_type, &schema->headings.items[i].name);
    putchar('\n');
}

bool count_rows(const Page *page, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < page->columns.len; i++) {
        Cells cells = cells_of(&page->columns.items[i]);
        if (!cells.type || (i && cells.len != *count))
            return false;
        *count = cells.len;
    }
    return true;
}

void print_rows(const Page *page, size_t count) {
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < page->columns.len; i++) {
            Cells cells = cells_of(&page->columns.items[i]);
            bool is_null = row / 8 < cells.nulls.len && cells.nulls.data[row / 8] >> row % 8 & 1;
            print_value(i, cells.type, is_null ? NULL : (const char *)cells.items + row * cells.item_size);
        }
        putchar('\n');
    }
}
