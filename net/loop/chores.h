/* Work on a loop that a peer can ask much of. It is cut into short steps, which wait in lines. Each line gets a slice
 * of every turn, so a storm of one kind delays plain requests, and the other kinds, by little more than that. */
#ifndef SPRY_NET_LOOP_CHORES_H
#define SPRY_NET_LOOP_CHORES_H

#include "base/clock.h"

#define SPRY_CHORE_SLICE (2 * SPRY_MS)

typedef enum {
    SPRY_LINE_NONE,
    SPRY_LINE_TRANSFER, /* Reading, measuring, encrypting and sending large messages. */
    SPRY_LINE_HANDSHAKE,
    SPRY_LINE_INFLATE,
    SPRY_LINE_LONG_INFLATE, /* The rest of a large message, which small ones then need not wait for. */
    SPRY_LINES,
} SpryLine;

/* Embedded in its owner, with `step` set and the rest zeroed. It has left its line when `step` runs. */
typedef struct SpryChore SpryChore;
struct SpryChore {
    void (*step)(SpryChore *chore, SpryLine line);
    SpryLine line; /* Where it waits. */
    GList place;
};

typedef struct {
    size_t waiting;
    SpryTime slice; /* A line takes one step a turn, and more until this is over. */
    GQueue lines[SPRY_LINES];
} SpryChores;

/* For a chore that is in no line. */
void spry_chores_add(SpryChores *chores, SpryChore *chore, SpryLine line, bool goes_first);
/* Accepts one that is in no line. */
void spry_chores_remove(SpryChores *chores, SpryChore *chore);
/* Gives each line its slice, and keeps `*now` up to date. */
void spry_chores_run(SpryChores *chores, SpryTime *now);

#endif
