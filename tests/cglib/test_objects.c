/* What stock stubs would misread, lose or leak as they turn a message into objects. */
#include "tests/cglib/depot_handler.h"
#include "tests/probe/peer.h"

#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/transport/thrift_memory_buffer.h>

#define NO_SEALS "0f 0007 02 00000000 "

static Fixture *fixture;
static Peer peer;
static ThriftProtocol *protocol;
static DepotIf *depot;

static void connect_to(const char *address) {
    g_clear_object(&depot);
    g_clear_object(&protocol);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    protocol = spry_cglib_protocol_new(&depot_spry_table, client, NULL, NULL);
    depot = g_object_new(TYPE_DEPOT_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
}

static void start(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    fixture = serve_depot();
    peer = peer_connect(fixture->port);
    connect_to(fixture->address);
}

static void finish(void) {
    peer_close(peer);
    g_clear_object(&depot);
    g_clear_object(&protocol);
    g_clear_pointer(&fixture, fixture_free);
}

static void expect_answer(const char *method, const char *fields, const char *expected) {
    peer_send_message(peer, CALL, method, 1, fields);
    Message reply = peer_receive(peer);
    ck_assert_msg(reply.type == REPLY, "%s", reply.text);
    g_autoptr(GString) hex = g_string_new(expected);
    g_string_replace(hex, " ", "", 0);
    ck_assert_str_eq(reply.fields, g_string_truncate(hex, sizeof reply.fields - 1)->str);
}

static void expect_refusal(const char *method, const char *fields, const char *cause) {
    peer_send_message(peer, CALL, method, 1, fields);
    peer_expect_error(peer, 1, SPRY_EXCEPTION_PROTOCOL_ERROR, cause);
}

/* A method, the fields of a call, and how those of its reply start. */
static const char *const exchanges[][3] = {
    { "sameMarks", "0f 0002 08 00000001 00000005 00", "0f 0000 08 00000001 00000005 00" },
    { "sameMarks", "0f 0002 08 00000000 00", "0f 0000 08 00000000 00" },
    { "sameMarks", "00", "0f 0000 08 00000001 00000001 00" },
    { "sameCrate", "0c 0001 " NO_SEALS "00 00",
      "0c 0000 03 0009 00 0f 0001 0b 00000001 00000003 6e6577 0d 0002 0b 08 00000001 00000001 61 00000001"
      "0e 0003 06 00000001 0007 0c 0004 08 0001 00000009 0f 0002 08" },
    { "sameCrate",
      "0c 0001 0f 0001 0b 00000000 0d 0002 0b 08 00000000 0e 0003 06 00000001 0002 0c 0004 0f 0002 08 00000000 00"
      "08 0005 00000001 " NO_SEALS "00 00",
      "0c 0000 03 0009 00 0f 0001 0b 00000000 0d 0002 0b 08 00000000 0e 0003 06 00000001 0002"
      "0c 0004 08 0001 00000003 0f 0002 08 00000000 00 08 0005 00000001 0f 0007 02" },
    /* Apache's Python sends a default beside the member that was chosen. */
    { "samePick", "0c 0001 02 0002 01 08 0003 00000001 00 00", "0c 0000 02 0002 01 00 00" },
    { "samePick", "0c 0001 08 0003 00000001 00 00", "0c 0000 08 0003 00000001 00 00" },
};

START_TEST(what_was_sent_replaces_a_default_and_the_rest_keep_theirs) {
    expect_answer(exchanges[_i][0], exchanges[_i][1], exchanges[_i][2]);
}
END_TEST

START_TEST(enum_argument_has_its_default) {
    expect_answer("sameMarks", "00", "0f 0000 08 00000001 00000001 00");
    ck_assert_int_eq(depot_record.grade, GRADE_HIGH);
}
END_TEST

START_TEST(new_object_has_its_defaults_and_a_reply_replaces_them) {
    Crate *sent = g_object_new(TYPE_CRATE, NULL), *got = g_object_new(TYPE_CRATE, NULL);
    ck_assert_int_eq(sent->grade, GRADE_HIGH);
    ck_assert_int_eq(sent->box->width, 9);
    ck_assert_uint_eq(sent->box->marks->len, 2);
    ck_assert(g_hash_table_contains(sent->history, &(gint64){ 1 }) && !sent->__isset_history);
    ck_assert(g_hash_table_remove(sent->counts, "a"));

    ck_assert(depot_if_same_crate(depot, &got, sent, NULL));
    ck_assert_uint_eq(g_hash_table_size(got->counts), 0);
    ck_assert(got->tags->len == 1 && got->seals->len == 1 && got->box->marks->len == 2);
    ck_assert(g_hash_table_size(got->history) == 1 && !got->__isset_history);
    g_object_unref(sent);
    g_object_unref(got);
}
END_TEST

START_TEST(defaults_are_replaced_under_apaches_protocols_too) {
    g_autoptr(GObject) memory = keep_for_good(g_object_new(THRIFT_TYPE_MEMORY_BUFFER, NULL));
    g_autoptr(GObject) binary = g_object_new(THRIFT_TYPE_BINARY_PROTOCOL, "transport", memory, NULL);
    Crate *saved = g_object_new(TYPE_CRATE, NULL), *loaded = g_object_new(TYPE_CRATE, NULL);
    g_hash_table_remove_all(saved->counts);
    ck_assert_int_ge(thrift_struct_write(THRIFT_STRUCT(saved), THRIFT_PROTOCOL(binary), NULL), 0);
    ck_assert_int_ge(thrift_struct_read(THRIFT_STRUCT(loaded), THRIFT_PROTOCOL(binary), NULL), 0);
    ck_assert(g_hash_table_size(loaded->counts) == 0 && loaded->tags->len == 1);
    g_object_unref(saved);
    g_object_unref(loaded);
}
END_TEST

static const char *const refusals[][3] = {
    { "sameFault", "0c 0001 0b 0001 00000003 610062 00 00", "a string with a NUL, at Fault.why" },
    { "sameCrate", "0c 0001 0f 0001 0b 00000001 00000001 00 " NO_SEALS "00 00", "NUL, at Crate.tags" },
    { "sameCrate", "0c 0001 0d 0002 0b 08 00000001 00000002 6100 00000001 " NO_SEALS "00 00", "NUL, at Crate.counts" },
    { "samePick", "0c 0001 02 0002 01 08 0003 00000002 00 00", "several members, at samePick_args.pick" },
    { "samePick", "0c 0001 02 0002 00 08 0003 00000001 0b 0004 00000000 00 00", "several members" },
    { "count", "0c 0001 0f 0007 0d 00000001 0b 03 00000002 00000001 61 01 00000001 62 01 00 00",
      "binary keys inside a container, at Index.chunks" },
};

START_TEST(what_stubs_would_misread_is_refused) {
    expect_refusal(refusals[_i][0], refusals[_i][1], refusals[_i][2]);
}
END_TEST

static void *answer_with_nul(void *listener) {
    g_auto(Peer) caller = peer_accept(*(Peer *)listener);
    peer_send_message(caller, REPLY, "samePick", peer_receive(caller).seqid, "0c 0000 0b 0004 00000003 610062 00 00");
    return NULL;
}

START_TEST(reply_with_a_nul_in_a_string_is_an_error) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    pthread_t server;
    pthread_create(&server, NULL, answer_with_nul, &listener);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    connect_to(address);
    Pick *pick = g_object_new(TYPE_PICK, "flag", TRUE, NULL);
    g_autoptr(GError) error = NULL;
    bool answered = depot_if_same_pick(depot, &pick, pick, &error);
    pthread_join(server, NULL);
    ck_assert(!answered);
    assert_contains(error->message, "NUL, at Pick.name");
    g_object_unref(pick);
}
END_TEST

START_TEST(exception_as_argument_or_result_is_freed) {
    expect_answer("sameFault", "0c 0001 0b 0001 00000001 61 00 00", "0c 0000 0b 0001 00000001 61 00 00");
    ck_assert_uint_eq(depot_record.faults_freed, 2);
}
END_TEST

START_TEST(map_that_a_handler_keeps_and_returns_is_not_emptied) {
    for (int i = 0; i < 2; i++)
        expect_answer("stock", "00", "0d 0000 0b 08 00000001 00000001 6b 00000009 00");
}
END_TEST

/* These have one hash under g_int64_hash, whether that takes the low half or folds both. */
static guint64 colliding_id(guint64 i) {
    return g_int64_hash(&(gint64){ 1LL << 32 }) ? i << 32 | i : i << 32;
}

typedef enum {
    IDS,
    WEIGHTS,
    DIGESTS,
    NAMES,
    CODES,
    PAGES,
} Keys;

/* The arguments of `count`, with keys that the stubs' own tables would put in one place. */
static char *crowded_index(Keys keys, guint count) {
    static const char *const starts[] = { "0d 0001 0a 0a", "0e 0002 04", "0e 0003 0b",
                                          "0e 0004 0b",    "0e 0005 08", "0f 0006 0d 00000001 0a 0a" };
    GString *hex = g_string_new(NULL);
    g_string_printf(hex, "0c 0001 %s %08x", starts[keys], count);
    for (guint i = 0; i < count; i++) {
        if (keys == IDS || keys == PAGES)
            g_string_append_printf(hex, "%016" G_GINT64_MODIFIER "x%016x", colliding_id(i), i);
        else if (keys == WEIGHTS)
            g_string_append_printf(hex, "3fe00000%08x", i);
        else if (keys == DIGESTS)
            g_string_append_printf(hex, "00000004%08x", i);
        else if (keys == CODES)
            g_string_append_printf(hex, "%08x", i * 32749);
        else
            for (int bit = 0; bit < 15; bit++)
                g_string_append_printf(hex, "%s%s", bit ? "" : "0000001e", i >> bit & 1 ? "6162" : "6241");
    }
    return g_string_free(g_string_append(hex, "00 00"), false);
}

START_TEST(crowded_keys_are_all_kept_or_refused) {
    g_autofree char *fields = crowded_index((Keys)_i, 20000);
    if (_i < NAMES)
        expect_answer("count", fields, "08 0000 00004e20 00");
    else
        expect_refusal("count", fields, "keys that collide");
}
END_TEST

START_TEST(a_few_colliding_keys_are_fine) {
    g_autofree char *fields = crowded_index((Keys)_i, 256);
    expect_answer("count", fields, _i == PAGES ? "08 0000 00000001 00" : "08 0000 00000100 00");
}
END_TEST

/* A table lists its keys by their places. Colliding ones take those of one sequence, in the order of their coming, so
 * the order is the same whichever keys they are. */
static GArray *order_of_values(GHashTable *table, guint64 first) {
    for (guint64 i = 0; i < 64; i++)
        g_hash_table_insert(table, g_memdup2(&(guint64){ colliding_id(first + i) }, 8), g_memdup2(&i, 8));
    GArray *order = g_array_new(false, false, sizeof(guint64));
    GHashTableIter all;
    g_hash_table_iter_init(&all, table);
    for (void *value; g_hash_table_iter_next(&all, NULL, &value);)
        g_array_append_vals(order, value, 1);
    return order;
}

START_TEST(tables_of_i64_keys_spread_them) {
    GArray *orders[2];
    for (guint64 i = 0; i < 2; i++) {
        g_autoptr(GObject) owner = g_object_new(_i ? TYPE_DEPOT_SAME_IDS_RESULT : TYPE_INDEX, NULL);
        g_autoptr(GHashTable) table = NULL;
        g_object_get(owner, _i ? "success" : "by_id", &table, NULL);
        orders[i] = order_of_values(table, 1000 * i);
    }
    ck_assert_mem_ne(orders[0]->data, orders[1]->data, 64 * sizeof(guint64));
    g_array_unref(orders[0]);
    g_array_unref(orders[1]);
}
END_TEST

/* No method uses Sticker, so only building the constant can have registered its type. */
START_TEST(constants_are_built_at_start_up) {
    ck_assert(g_type_from_name("StickerType"));
    ck_assert_int_eq(BIGSTICKER->width, 40);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start, finish);
    tcase_add_loop_test(tests, what_was_sent_replaces_a_default_and_the_rest_keep_theirs, 0, G_N_ELEMENTS(exchanges));
    tcase_add_test(tests, enum_argument_has_its_default);
    tcase_add_test(tests, new_object_has_its_defaults_and_a_reply_replaces_them);
    tcase_add_test(tests, defaults_are_replaced_under_apaches_protocols_too);
    tcase_add_loop_test(tests, what_stubs_would_misread_is_refused, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, reply_with_a_nul_in_a_string_is_an_error);
    tcase_add_test(tests, exception_as_argument_or_result_is_freed);
    tcase_add_test(tests, map_that_a_handler_keeps_and_returns_is_not_emptied);
    tcase_add_loop_test(tests, crowded_keys_are_all_kept_or_refused, IDS, PAGES + 1);
    tcase_add_loop_test(tests, a_few_colliding_keys_are_fine, IDS, PAGES + 1);
    tcase_add_loop_test(tests, tables_of_i64_keys_spread_them, 0, 2);
    tcase_add_test(tests, constants_are_built_at_start_up);
}
