#include "server/policy/stalls.h"

#define PAUSE (50 * SPRY_MS) /* A loop that is this late for a deadline was not running. */

SpryTime spry_reader_deadline(SpryStalls *stalls, bool is_waiting, uint64_t taken, uint32_t timeout_ms, SpryTime now) {
    if (is_waiting && (!stalls->awaits_reader || taken != stalls->taken)) {
        stalls->taken = taken;
        stalls->taken_at = now;
    }
    stalls->awaits_reader = is_waiting;
    return is_waiting ? spry_after(stalls->taken_at, timeout_ms) : SPRY_NEVER;
}

/* After a pause of the process the peer gets its time again, since it could send no more than the kernel holds. */
SpryTime spry_sender_deadline(SpryStalls *stalls, SpryTime began_at, SpryTime read_at, uint32_t timeout_ms) {
    if (read_at - PAUSE > spry_after(MAX(began_at, stalls->resumed_at), timeout_ms))
        stalls->resumed_at = read_at;
    return spry_after(MAX(began_at, stalls->resumed_at), timeout_ms);
}
