/* A server's options, checked and with their defaults filled in. */
#ifndef SPRY_SERVER_CONFIG_SETTINGS_H
#define SPRY_SERVER_CONFIG_SETTINGS_H

#include <spry/server.h>

enum {
    SPRY_MAX_WORKERS = 100000,
};

/* In `*settings` zero is zero, and a limit that is off is SPRY_UNLIMITED or SIZE_MAX. Only a max_decoded of zero still
 * stands for the default. */
bool spry_server_settle(SpryServerOptions *settings, const SpryServerOptions *options, GError **error);

#endif
