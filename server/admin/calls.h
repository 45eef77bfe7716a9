/* The body of /calls. */
#ifndef SPRY_SERVER_ADMIN_CALLS_H
#define SPRY_SERVER_ADMIN_CALLS_H

#include <spry/server.h>

/* A line of titles, and a line for each of the oldest calls in flight, with tabs between the columns. For g_free. */
char *spry_calls_table(SpryServer *server);

#endif
