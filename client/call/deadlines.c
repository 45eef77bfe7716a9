#include "client/call/deadlines.h"

#define SLACK SPRY_MS /* Threads post their calls a little out of order, and timers are no more exact than this. */

static void ring(SpryAlarm *alarm) {
    spry_alarm_cancel(alarm);
    alarm->deadlines->due(alarm);
}

static void on_own_timer(SpryTimer *timer) {
    ring(SPRY_CONTAINER_OF(timer, SpryAlarm, timer));
}

static void on_line_timer(SpryTimer *timer) {
    SpryDeadlines *deadlines = SPRY_CONTAINER_OF(timer, SpryDeadlines, timer);
    SpryTime now = timer->loop->now;
    SpryAlarm *first;
    while ((first = g_queue_peek_head(&deadlines->line)) && first->at <= now)
        ring(first);
    if (first)
        spry_timer_set_by(timer, first->at);
}

void spry_alarm_cancel(SpryAlarm *alarm) {
    if (alarm->state == SPRY_ALARM_IN_LINE)
        g_queue_unlink(&alarm->deadlines->line, &alarm->place);
    else if (alarm->state == SPRY_ALARM_ON_TIMER)
        spry_timer_set(&alarm->timer, SPRY_NEVER);
    alarm->state = SPRY_ALARM_OFF;
}

void spry_alarm_set(SpryAlarm *alarm, SpryTime at) {
    SpryDeadlines *deadlines = alarm->deadlines;
    spry_alarm_cancel(alarm);
    if (at == SPRY_NEVER)
        return;
    if (deadlines->line.head && at < deadlines->latest - SLACK) {
        alarm->state = SPRY_ALARM_ON_TIMER;
        spry_timer_init(&alarm->timer, deadlines->timer.loop, on_own_timer);
        spry_timer_set(&alarm->timer, at);
        return;
    }
    deadlines->latest = deadlines->line.head ? MAX(deadlines->latest, at) : at;
    alarm->state = SPRY_ALARM_IN_LINE;
    alarm->at = at;
    alarm->place = (GList){ .data = alarm };
    g_queue_push_tail_link(&deadlines->line, &alarm->place);
    spry_timer_set_by(&deadlines->timer, at);
}

void spry_deadlines_init(SpryDeadlines *deadlines, SpryLoop *loop, void (*due)(SpryAlarm *alarm)) {
    *deadlines = (SpryDeadlines){ .due = due };
    spry_timer_init(&deadlines->timer, loop, on_line_timer);
}

void spry_deadlines_clear(SpryDeadlines *deadlines) {
    spry_timer_set(&deadlines->timer, SPRY_NEVER);
}
