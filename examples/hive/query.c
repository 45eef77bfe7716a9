/* Runs SQL on HiveServer2, or on Spark's Thrift server, and prints the rows.
 *
 * The server closes a login's session, with its queries, when the connection ends. So all calls go through one session
 * of spry's. The address says how to log in. */
#include "rows.h"

#include <spry/spry.h>
#include <stdio.h>

enum {
    QUERY_TIMEOUT_MS = 60 * 60 * 1000,
};

static bool fail(GError **error, const char *why) {
    g_set_error_literal(error, g_quark_from_static_string("hive-query"), 0, why);
    return false;
}

/* The service reports failures in its replies. `is_whole` says whether the reply has what a success must have. */
static bool check(const Status *status, bool is_whole, GError **error) {
    if (status->outcome == OUTCOME_OK || status->outcome == OUTCOME_OK_WITH_INFO)
        return is_whole || fail(error, "the server's reply lacks its result");
    g_autofree char *text = status_to_string(status);
    return fail(error, text);
}

static bool print_pages(SpryClient *connection, const Query *query, GError **error) {
    FetchRequest request = FETCH_REQUEST_INIT;
    request.query = *query;
    for (size_t count = 1; count > 0;) {
        g_autoptr(SpryArena) arena = spry_arena_new();
        FetchReply reply;
        if (!hive_fetch_results(connection, NULL, &request, arena, &reply, error)
            || !check(&reply.status, reply.has_page, error))
            return false;
        if (!count_rows(&reply.page, &count))
            return fail(error, "the server sent columns of an unknown type, or of different lengths");
        print_rows(&reply.page, count);
    }
    return true;
}

static bool run(SpryClient *connection, const Session *session, const char *sql, GError **error) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    ExecuteReply executed;
    if (!hive_execute_statement(connection, NULL, &(ExecuteRequest){ .session = *session, .sql = spry_str(sql) }, arena,
                                &executed, error)
        || !check(&executed.status, executed.has_query, error))
        return false;
    if (!executed.query.has_rows)
        return true;

    SchemaReply described;
    if (!hive_get_result_set_metadata(connection, NULL, &(QueryRequest){ .query = executed.query }, arena, &described,
                                      error)
        || !check(&described.status, described.has_schema, error))
        return false;
    print_headings(&described.schema);
    return print_pages(connection, &executed.query, error);
}

static bool run_all(SpryClient *client, char **statements, GError **error) {
    g_autoptr(SpryClient) connection = spry_session_new(client);
    g_autoptr(SpryArena) arena = spry_arena_new();
    OpenReply opened;
    if (!hive_open_session(connection, &SPRY_CALL_OPTIONS(.timeout_ms = 60000), &(OpenRequest)OPEN_REQUEST_INIT, arena,
                           &opened, error)
        || !check(&opened.status, opened.has_session, error))
        return false;

    bool has_run = opened.protocol >= COLUMNAR_PROTOCOL || fail(error, "the server is too old to send columns");
    for (char **sql = statements; *sql && has_run; sql++)
        has_run = run(connection, &opened.session, *sql, error);
    /* Over HTTP the server would keep the session. The rows are right whether or not this succeeds. */
    hive_close_session(connection, &SPRY_CALL_OPTIONS(.timeout_ms = 5000),
                       &(SessionRequest){ .session = opened.session }, arena, NULL, NULL);
    return has_run && ((fflush(stdout) == 0 && !ferror(stdout)) || fail(error, "cannot write the rows"));
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("Usage: SPRY_PASSWORD=... hive-query 'HOST:10000?sasl=plain&user=hive' SQL...\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryClient) client =
        spry_client_new(argv[1], &SPRY_CLIENT_OPTIONS(.timeout_ms = QUERY_TIMEOUT_MS), &error);
    if (client && run_all(client, argv + 2, &error))
        return 0;
    fprintf(stderr, "hive-query: %s\n", error->message);
    return 1;
}
