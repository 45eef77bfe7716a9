/* Gives each waiting request to the backend with the fewest calls in flight. On the client's loop.
 *
 * A request goes only to a connection that is open and has room, so a server that is slow to connect or to read holds
 * none up while another can take it. */
#ifndef SPRY_CLIENT_POLICY_BALANCER_H
#define SPRY_CLIENT_POLICY_BALANCER_H

#include "client/client.h"

/* Also opens connections, looks names up, and fails the requests that have nowhere to go. */
void spry_balance(SpryClient *client);

/* Whether a backend that the request has not been sent to could take it. */
bool spry_has_untried_backend(const SpryRequest *request);

/* Ends the sentence "timed out after 1 ms" for a request that is still waiting. */
const char *spry_why_waiting(const SpryClient *client);

#endif
