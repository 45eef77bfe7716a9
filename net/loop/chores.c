#include "net/loop/chores.h"

void spry_chores_add(SpryChores *chores, SpryChore *chore, SpryLine line, bool goes_first) {
    chore->line = line;
    chore->place.data = chore;
    (goes_first ? g_queue_push_head_link : g_queue_push_tail_link)(&chores->lines[line], &chore->place);
    chores->waiting++;
}

void spry_chores_remove(SpryChores *chores, SpryChore *chore) {
    if (!chore->line)
        return;
    g_queue_unlink(&chores->lines[chore->line], &chore->place);
    chore->line = SPRY_LINE_NONE;
    chores->waiting--;
}

void spry_chores_run(SpryChores *chores, SpryTime *now) {
    *now = spry_now();
    for (SpryLine line = SPRY_LINE_NONE + 1; line < SPRY_LINES; line++) {
        for (SpryTime end = *now + chores->slice; chores->lines[line].head;) {
            SpryChore *chore = chores->lines[line].head->data;
            spry_chores_remove(chores, chore);
            chore->step(chore, line);
            *now = spry_now();
            if (*now >= end)
                break;
        }
    }
}
