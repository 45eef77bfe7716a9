#ifndef PROBE_NATIVE_H
#define PROBE_NATIVE_H

#include <spry/spry.h>

/* Probe on the stubs of `spry gen`. Borrows `scheduler`. */
SpryService *native_probe_new(SpryScheduler *scheduler);

#endif
