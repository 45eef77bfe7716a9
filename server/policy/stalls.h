/* When a peer that sends or reads too slowly has stalled. */
#ifndef SPRY_SERVER_POLICY_STALLS_H
#define SPRY_SERVER_POLICY_STALLS_H

#include "base/clock.h"

/* One connection's. Starts as zeroes. */
typedef struct {
    bool awaits_reader;
    uint64_t taken;      /* How many bytes the peer was last seen to have taken, ... */
    SpryTime taken_at;   /* ... and when that number was new. */
    SpryTime resumed_at; /* When the process was last found to have been paused during a message. */
} SpryStalls;

/* When the peer has stalled unless it takes a byte, or SPRY_NEVER if none `is_waiting` for it. */
SpryTime spry_reader_deadline(SpryStalls *stalls, bool is_waiting, uint64_t taken, uint32_t timeout_ms, SpryTime now);

/* When the message that began at `began_at` must have arrived. `read_at` is when bytes last came. */
SpryTime spry_sender_deadline(SpryStalls *stalls, SpryTime began_at, SpryTime read_at, uint32_t timeout_ms);

#endif
