#ifndef PROBE_CGLIB_H
#define PROBE_CGLIB_H

#include <spry/spry.h>

/* Probe on the stubs of Apache's c_glib generator. NULL with `error` set. */
SpryService *cglib_probe_new(GError **error);

#endif
