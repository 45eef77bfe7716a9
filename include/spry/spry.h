/** @file
 * Includes all of spry's API, except for spry/cglib.h.
 *
 * The conventions for ownership, errors and options are in spry/base.h. Each header has a man page, such as
 * `spry_server.h` for spry/server.h. */
#ifndef SPRY_SPRY_H
#define SPRY_SPRY_H

#include <spry/call.h>
#include <spry/client.h>
#include <spry/error.h>
#include <spry/fan_out.h>
#include <spry/future.h>
#include <spry/histogram.h>
#include <spry/login.h>
#include <spry/loops.h>
#include <spry/metrics.h>
#include <spry/pool.h>
#include <spry/scheduler.h>
#include <spry/server.h>
#include <spry/service.h>
#include <spry/session.h>
#include <spry/shutdown.h>
#include <spry/transport.h>
#include <spry/value.h>

#endif
