/* For tests of a client with several servers on loopback. */
#ifndef SPRY_TESTS_FLEET_H
#define SPRY_TESTS_FLEET_H

#include "tests/probe/fixture.h"

SpryClient *client_of_two(SpryClientOptions options, uint16_t first, uint16_t second);

/* All zero if the client has no server on that port. */
SpryBackendStats backend_on(SpryClient *client, uint16_t port);

/* These make calls of `add`, which must succeed. */
void add_times(SpryClient *client, int times);
void add_until_it_reaches(SpryClient *client, const Fixture *fixture);

#endif
