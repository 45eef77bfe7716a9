/* A short life of a server and a client, for tests to disturb. */
#ifndef SPRY_TESTS_SCENARIO_H
#define SPRY_TESTS_SCENARIO_H

#include "tests/faults/inject.h"
#include "tests/soak/accounts.h"
#include "tests/support/suite.h"

enum {
    WAYS = 6,        /* Of transport, protocol, TLS and stubs. */
    SOCKET_WAYS = 3, /* The first so many differ in how they use a socket. */
};

typedef struct {
    SpryServer *server;
    SpryClient *client;
    SpryScheduler *scheduler;
    SpryPool *callbacks;
    int placeholder;               /* For the port, which the client tries again after a stop. */
    unsigned threads, descriptors; /* Before it began. */
} Scenario;

void scenario_begin(Scenario *scenario, int way);
/* One call of each form, each after the last has ended, until one fails. One has `large` bytes. */
void scenario_call(const Scenario *scenario, size_t large);
/* Frees all, and checks that nothing is left and that the accounts are right. */
Totals scenario_end(Scenario *scenario);

#endif
