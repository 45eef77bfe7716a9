/* The tasks that a program has submitted to its pools and not waited for, when it exits. */
#ifndef SPRY_POOL_LEFTOVERS_H
#define SPRY_POOL_LEFTOVERS_H

#include "base/clock.h"

#include <spry/error.h>

/* Waits for them, and for those that they submit, from inside the shutdown. The pools stay open. False with `error` set
 * if `deadline` passes first. */
bool spry_leftovers_wait(SpryTime deadline, GError **error);

#endif
