/* Keeps memory free under `ulimit -v` and `ulimit -d`.
 *
 * GLib ends the process when a small allocation fails. So whatever is large and can be refused, a thread or a message,
 * asks here first, and stops short of the limit. Without a limit there is always room. Any thread. */
#ifndef SPRY_BASE_HEADROOM_H
#define SPRY_BASE_HEADROOM_H

#include <spry/base.h>

bool spry_has_room_for_block(size_t size);

/* An `optional` thread, without which the work still gets done, leaves room for messages too. */
bool spry_has_room_for_stack(size_t size, bool optional);

/* Call it before starting a thread. */
void spry_bound_malloc_arenas(void);

#endif
