/* Policy: how far off a date in an HTTP response is. */
#ifndef SPRY_CLIENT_POLICY_HTTP_DATE_H
#define SPRY_CLIENT_POLICY_HTTP_DATE_H

#include <spry/transport.h>

/* `date` has any of HTTP's three forms, or that of old cookies. It is compared with the response's own Date, since the
 * server's clock may be off, or else with `unix_now`. False if it is no date. */
bool spry_http_seconds_until(const char *date, SpryHeaders response, int64_t unix_now, int64_t *seconds);

#endif
