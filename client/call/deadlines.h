/* The deadlines of a client's calls. Most come in order, and those wait in a line behind one timer, which costs a call
 * far less than a timer of its own. On the client's loop. */
#ifndef SPRY_CLIENT_CALL_DEADLINES_H
#define SPRY_CLIENT_CALL_DEADLINES_H

#include "net/loop/loop.h"

typedef struct SpryAlarm SpryAlarm;

typedef struct {
    SpryTimer timer; /* It is due no later than the first. */
    GQueue line;
    SpryTime latest; /* Of those in the line. */
    void (*due)(SpryAlarm *alarm);
} SpryDeadlines;

typedef enum {
    SPRY_ALARM_OFF,
    SPRY_ALARM_IN_LINE,
    SPRY_ALARM_ON_TIMER,
} SpryAlarmState;

/* As a SpryTimer, with the `due` of its SpryDeadlines. */
struct SpryAlarm {
    SpryAlarmState state;
    SpryTime at;
    SpryDeadlines *deadlines;
    GList place;
    SpryTimer timer;
};

void spry_deadlines_init(SpryDeadlines *deadlines, SpryLoop *loop, void (*due)(SpryAlarm *alarm));
/* No alarm may be on. */
void spry_deadlines_clear(SpryDeadlines *deadlines);

static inline void spry_alarm_init(SpryAlarm *alarm, SpryDeadlines *deadlines) {
    alarm->state = SPRY_ALARM_OFF;
    alarm->deadlines = deadlines;
}

/* SPRY_NEVER is as the next. */
void spry_alarm_set(SpryAlarm *alarm, SpryTime at);
void spry_alarm_cancel(SpryAlarm *alarm);

#endif
