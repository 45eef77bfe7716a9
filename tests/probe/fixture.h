/* A Probe server in this process, whose slow methods wait for the test instead of for time. */
#ifndef SPRY_TESTS_FIXTURE_H
#define SPRY_TESTS_FIXTURE_H

#include "probe.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <spry/spry.h>
#include <stdatomic.h>

enum {
    MAX_HELD = 256,
};

/* `block(n)` and `note(-n)` open `started`, then wait until `release` has been opened n times.
 * `later(n)` leaves its call in `held[n]` for the test to answer, then opens `started`. */
typedef struct {
    SpryServer *server;
    char *address;
    uint16_t port;
    Latch started, release;
    SpryCall *held[MAX_HELD];
    atomic_llong noted;
    atomic_uint added; /* How often `add` has run. */
} Fixture;

extern const ProbeHandlers fixture_handlers;

/* A server with no service yet. A port of zero is a free one here, and there is one IO thread by default. */
Fixture *fixture_new(SpryServerOptions options);
SpryService *fixture_service(Fixture *fixture);
void fixture_start(Fixture *fixture);

/* All three of those. */
Fixture *fixture_serve(SpryServerOptions options);
#define SERVE(...) fixture_serve(SPRY_SERVER_OPTIONS(__VA_ARGS__))

/* Opens `release`, and waits for the handlers that a drain abandoned. They use the fixture, and freeing the server does
 * not wait for them. */
void fixture_release_abandoned(Fixture *fixture);

void fixture_free(Fixture *fixture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

SpryClient *fixture_client(const Fixture *fixture, const SpryClientOptions *options);
/* The bytes that count towards `max_buffered`. */
uint64_t fixture_buffered(const Fixture *fixture);

/* From now on, keeps spry's warnings instead of printing them. */
void capture_warnings(void);
/* Waits for the first warning, and returns all so far. */
char *await_warnings(void);
/* The same for `count` of them. */
char *await_warnings_until(unsigned count);
unsigned warning_count(void);

#endif
