/* A Table server in this process. */
#ifndef SPRY_TESTS_TABLE_SERVER_H
#define SPRY_TESTS_TABLE_SERVER_H

#include "table.h"
#include "tests/probe/fixture.h"
#include "tests/probe/results.h"

/* These count the connections of all such servers. */
extern Latch connections_opened, connections_closed;

Fixture *serve_table(SpryServerOptions options);
#define SERVE_TABLE(...) serve_table(SPRY_SERVER_OPTIONS(__VA_ARGS__))

/* The calls must succeed. */
void seek_to(SpryClient *client, int32_t row);
int32_t next_row(SpryClient *client);
int32_t port_of(SpryClient *client, const SpryCallOptions *options);
void expect_keyspace(SpryClient *client, const char *name);

#endif
