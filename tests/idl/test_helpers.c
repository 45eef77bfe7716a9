/* The typed functions that come with generated types, as a program uses them. docs/values.md quotes this file. */
#include "tests/support/suite.h"

#include "library.h"

static const Book beowulf = { .title = { "Beowulf", 7 }, .page_count = 213, .has_page_count = true };

START_TEST(copy_outlives_its_original) {
    char title[] = "Edda";
    Book book = BOOK_INIT;
    book.title = spry_str(title);

    g_autoptr(SpryArena) arena = spry_arena_new();
    Book *copy = book_copy(&book, arena);
    BookList *list = book_list_copy(&(BookList){ &book, 1 }, arena);

    ck_assert(book_equal(copy, &book));
    title[0] = 'X';
    ck_assert(!book_equal(copy, &book));
    ck_assert_str_eq(list->items[0].title.data, "Edda");
}
END_TEST

START_TEST(value_prints) {
    g_autofree char *text = book_to_string(&beowulf);
    ck_assert_str_eq(text, "Book{title: \"Beowulf\", format: PAPER, authors: [], pageCount: 213}");
}
END_TEST

START_TEST(enum_has_names) {
    Format format = FORMAT_PAPER;
    ck_assert(!format_from_name("audio", &format) && !format_from_name(NULL, &format));
    ck_assert_int_eq(format, FORMAT_PAPER);
    ck_assert(format_from_name("AUDIO", &format));
    ck_assert_str_eq(format_to_name(format), "AUDIO");
    ck_assert_ptr_null(format_to_name((Format)7));
}
END_TEST

START_TEST(maps_and_sets_are_searched) {
    const StrBookEntry entries[] = { { SPRY_STR("epic"), BOOK_INIT }, { SPRY_STR("epic"), beowulf } };
    const Catalog catalog = { .books = { entries, 2 }, .formats = { &(Format){ FORMAT_AUDIO }, 1 } };

    const Book *epic = str_book_map_find(&catalog.books, SPRY_STR("epic"));
    bool has_audio = format_set_contains(&catalog.formats, FORMAT_AUDIO);

    ck_assert_ptr_eq(epic, &entries[1].value);
    ck_assert(has_audio);
    ck_assert_ptr_null(str_book_map_find(&catalog.books, SPRY_STR("epi")));
    ck_assert_ptr_null(str_book_map_find(&(StrBookMap){ 0 }, SPRY_STR("")));
    ck_assert(!format_set_contains(&catalog.formats, FORMAT_PAPER));
}
END_TEST

static bool shelve(Catalog *catalog, int volume, SpryArena *arena) {
    Book book = BOOK_INIT;
    book.title = spry_str_printf(arena, "Annals, volume %d", volume);
    return book.title.data && spry_str_list_append(&book.authors, SPRY_STR("Tacitus"), arena)
           && book_list_append(&catalog->recent, book, arena) && format_set_add(&catalog->formats, book.format, arena)
           && str_book_map_put(&catalog->books, book.title, book, arena);
}

START_TEST(containers_grow) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    Catalog catalog = CATALOG_INIT;
    for (int i = 0; i < 30; i++)
        ck_assert(shelve(&catalog, i % 20, arena));
    ck_assert_uint_eq(catalog.recent.len, 30);
    ck_assert_uint_eq(catalog.formats.len, 1);
    ck_assert_uint_eq(catalog.books.len, 20);
    g_autofree char *text = book_to_string(str_book_map_find(&catalog.books, SPRY_STR("Annals, volume 12")));
    ck_assert_str_eq(text, "Book{title: \"Annals, volume 12\", format: PAPER, authors: [\"Tacitus\"]}");
}
END_TEST

static bool round_trip(SpryArena *arena, Book *book, GError **error) {
    g_autoptr(GBytes) encoded = spry_encode(&book_type, &beowulf, SPRY_PROTOCOL_COMPACT, error);
    if (!encoded)
        return false;
    SpryBytes bytes = { g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded) };
    return spry_decode(&book_type, bytes, SPRY_PROTOCOL_COMPACT, arena, book, NULL, error);
}

START_TEST(value_goes_to_bytes_and_back) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    Book book;
    ck_assert(round_trip(arena, &book, NULL));
    ck_assert(book_equal(&book, &beowulf));
    spry_value_reset(&book_type, &book);
    ck_assert(book_equal(&book, &(Book)BOOK_INIT));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, copy_outlives_its_original);
    tcase_add_test(tests, value_prints);
    tcase_add_test(tests, enum_has_names);
    tcase_add_test(tests, maps_and_sets_are_searched);
    tcase_add_test(tests, containers_grow);
    tcase_add_test(tests, value_goes_to_bytes_and_back);
}
