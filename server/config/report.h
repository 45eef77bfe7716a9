/* The settings in effect, for people. */
#ifndef SPRY_SERVER_CONFIG_REPORT_H
#define SPRY_SERVER_CONFIG_REPORT_H

#include "server/config/config.h"

/* Any thread, once the server has started. A line for each, with its name, value and source. */
char *spry_settings_report(const SpryServerConfig *config);

#endif
