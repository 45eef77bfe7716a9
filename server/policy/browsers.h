/* Which HTTP requests a web page may have sent without the operator's wish.
 *
 * A page of any site can POST to a port on loopback, and the browser then names that site in Origin. A site that points
 * its own name at 127.0.0.1 can read the responses too, and the browser then gives that name in Host. */
#ifndef SPRY_SERVER_POLICY_BROWSERS_H
#define SPRY_SERVER_POLICY_BROWSERS_H

#include <spry/server.h>
#include <spry/transport.h>

/* Constant once it is made. */
typedef struct {
    GHashTable *origins; /* From each that is allowed, or "*", to the CORS headers of its responses. */
    GHashTable *hosts;
} SpryBrowserRules;

/* Needs spry_browser_rules_clear even if it fails. */
bool spry_browser_rules_init(SpryBrowserRules *rules, const SpryServerOptions *settings, GError **error);
void spry_browser_rules_clear(SpryBrowserRules *rules);

/* Returns why the request is forbidden, or else NULL and sets `*cors_lines`, which live as long as the rules and are
 * NULL if none are needed. `is_loopback` is of the listener. */
const char *spry_browser_rules_check(const SpryBrowserRules *rules, SpryHeaders headers, bool is_loopback,
                                     const char **cors_lines);

/* The headers that answer an allowed preflight. */
char *spry_preflight_lines(SpryHeaders headers, const char *cors_lines);

#endif
