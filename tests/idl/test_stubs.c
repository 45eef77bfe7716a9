/* Each kind of stub, over a real connection. docs/idl.md quotes this file. */
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include "library.h"

typedef struct {
    Latch done;
    int64_t number;
    bool has_error, has_result;
} Seen;

static void count(SpryCall *call) {
    counter_count_reply(call, 1);
}

static void find(SpryCall *call, const Query *query) {
    if (query->which != QUERY_TITLE) {
        library_find_throw_missing(call, &(NotFound){ .why = SPRY_STR("ask by title") });
        return;
    }
    Book book = BOOK_INIT;
    book.title = query->title;
    book.authors = (SpryStrList){ &SPRY_STR("Anonymous"), 1 };
    book.page_count = 213;
    book.has_page_count = true;
    library_find_reply(call, &book);
}

static void shelf(SpryCall *call, int32_t row, SpryStr room) {
    g_autofree char *label = g_strdup_printf("%s-%d", room.data, row);
    library_shelf_reply(call, spry_str(label));
}

static void suggest(SpryCall *call, SpryStrList titles) {
    Seen *seen = spry_call_data(call);
    seen->number = (int64_t)titles.len;
    latch_open(&seen->done);
}

static const LibraryHandlers handlers = { .count = count, .find = find, .shelf = shelf, .suggest = suggest };

static SpryServer *server;
static SpryClient *client;
static SpryArena *arena;
static Seen seen = { .done = LATCH };

static void set_up(void) {
    server = spry_server_new(&SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .io_threads = 1), NULL);
    ck_assert(spry_server_add(server, library_service_new(&handlers, &seen), NULL));
    ck_assert(spry_server_start(server, NULL));
    client = spry_client_new(spry_server_address(server), NULL, NULL);
    arena = spry_arena_new();
}

static void tear_down(void) {
    spry_arena_free(arena);
    spry_client_free(client);
    spry_server_free(server);
}

static int pages_of(Query query) {
    g_autoptr(GError) error = NULL;
    Book book;
    if (library_find(client, NULL, &query, arena, &book, &error))
        return book.has_page_count ? book.page_count : 0;
    const NotFound *missing = library_find_catch_missing(error);
    ck_assert_ptr_nonnull(missing);
    ck_assert_str_eq(missing->why.data, "ask by title");
    return -1;
}

START_TEST(call_returns_or_throws) {
    ck_assert_int_eq(pages_of((Query){ QUERY_TITLE, .title = SPRY_STR("Beowulf") }), 213);
    ck_assert_int_eq(pages_of((Query){ QUERY_ISBN, .isbn = 1 }), -1);
}
END_TEST

START_TEST(arguments_keep_their_declared_order) {
    SpryStr label;
    ck_assert(library_shelf(client, NULL, 4, SPRY_STR("attic"), arena, &label, NULL));
    ck_assert_str_eq(label.data, "attic-4");
}
END_TEST

static void on_count(const GError *error, int32_t result, void *data) {
    Seen *noted = data;
    noted->has_error = error != NULL;
    noted->number = result;
    latch_open(&noted->done);
}

START_TEST(inherited_method_answers_a_callback) {
    ck_assert(counter_count_async(client, NULL, on_count, &seen, NULL));
    latch_wait(&seen.done);
    ck_assert(!seen.has_error);
    ck_assert_int_eq(seen.number, 1);
}
END_TEST

static void on_find(const GError *error, const Book *result, void *data) {
    Seen *noted = data;
    noted->has_error = library_find_catch_missing(error) != NULL;
    noted->has_result = result != NULL;
    latch_open(&noted->done);
}

START_TEST(callback_gets_an_exception_and_no_result) {
    ck_assert(library_find_async(client, NULL, &(Query){ QUERY_ISBN, .isbn = 1 }, on_find, &seen, NULL));
    latch_wait(&seen.done);
    ck_assert(seen.has_error);
    ck_assert(!seen.has_result);
}
END_TEST

START_TEST(oneway_reaches_its_handler) {
    const SpryStr titles[] = { SPRY_STR("Edda"), SPRY_STR("Kalevala") };
    ck_assert(library_suggest(client, NULL, (SpryStrList){ titles, 2 }, NULL));
    latch_wait(&seen.done);
    ck_assert_int_eq(seen.number, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, call_returns_or_throws);
    tcase_add_test(tests, arguments_keep_their_declared_order);
    tcase_add_test(tests, inherited_method_answers_a_callback);
    tcase_add_test(tests, callback_gets_an_exception_and_no_result);
    tcase_add_test(tests, oneway_reaches_its_handler);
}
