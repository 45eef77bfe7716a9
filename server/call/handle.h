/* What the program gets as a `SpryCall *`: the call's address, with a serial number in bits that no address uses.
 *
 * A call's memory soon serves another caller. Its serial number then differs, so a handle that was kept for too long
 * cannot touch that caller's call. A public function opens its handle before anything else. spry's own code may pass it
 * the bare call instead, which is all that the program gets on a machine that has no bits to spare. */
#ifndef SPRY_SERVER_CALL_HANDLE_H
#define SPRY_SERVER_CALL_HANDLE_H

#include "base/hint.h"

#include <spry/call.h>
#include <stdatomic.h>

/* The first member of a call. It is odd until an answer has claimed the call, and rises by two with each use. */
#ifdef __aarch64__
typedef uint8_t SprySerial; /* The highest byte of an address may be the allocator's. */
#else
typedef uint16_t SprySerial;
#endif

#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define SPRY_SERIAL_BITS ((uint64_t)(SprySerial)-1 << SPRY_SERIAL_SHIFT)
#else
#define SPRY_SERIAL_BITS UINT64_C(0)
#endif
#define SPRY_SERIAL_SHIFT 48

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static inline SpryCall *spry_handle_address(const SpryCall *handle) {
    return (SpryCall *)(uintptr_t)((uintptr_t)handle & ~SPRY_SERIAL_BITS);
}

static inline SprySerial spry_unclaimed_serial(const SpryCall *call) {
    return atomic_load_explicit((_Atomic SprySerial *)call, memory_order_relaxed) | 1;
}

static inline SpryCall *spry_call_handle(const SpryCall *call) {
    uint64_t serial = (uint64_t)spry_unclaimed_serial(call) << SPRY_SERIAL_SHIFT & SPRY_SERIAL_BITS;
    return (SpryCall *)(uintptr_t)((uintptr_t)call | serial);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static inline SprySerial spry_handle_serial(const SpryCall *handle) {
    SprySerial serial = (SprySerial)(((uintptr_t)handle & SPRY_SERIAL_BITS) >> SPRY_SERIAL_SHIFT);
    return SPRY_LIKELY(serial) ? serial : spry_unclaimed_serial(handle);
}

/* On its loop, when the call has ended: the handles so far no longer open. */
static inline void spry_call_renumber(SpryCall *call) {
    atomic_store_explicit((_Atomic SprySerial *)call, (SprySerial)(spry_unclaimed_serial(call) + 2),
                          memory_order_release);
}

/* True for only one of all the threads that try. */
static inline bool spry_handle_claim(SpryCall *handle) {
    SprySerial serial = spry_handle_serial(handle);
    return atomic_compare_exchange_strong((_Atomic SprySerial *)spry_handle_address(handle), &serial,
                                          (SprySerial)(serial - 1));
}

/* These two log the program's mistake, and have a memory checker report it too. `method` may be NULL. */
void spry_handle_report_use(const SpryCall *handle, const char *function);
void spry_handle_report_answer(const SpryCall *handle, const char *method);

/* The call, or NULL once the mistake has been reported. */
static inline SpryCall *spry_handle_open(const SpryCall *handle, const char *function) {
    if (SPRY_LIKELY(handle && spry_unclaimed_serial(spry_handle_address(handle)) == spry_handle_serial(handle)))
        return spry_handle_address(handle);
    spry_handle_report_use(handle, function);
    return NULL;
}
#define SPRY_OPEN(handle) spry_handle_open(handle, __func__)

/* Where an answer that will be dropped can be built. It lasts until this thread has given that answer. */
SpryArena *spry_arena_for_late_answer(void);

#endif
