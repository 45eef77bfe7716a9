#include "pool/task.h"

SpryTask *spry_tasks_abandon(SpryTask *tasks) {
    for (SpryTask **link = &tasks, *task; (task = *link);) {
        if (spry_task_kind(task) == SPRY_TASK_PLAIN) {
            link = &task->next;
        } else {
            *link = task->next;
            SPRY_CONTAINER_OF(task, SpryOwnedTask, task)->abandon(task);
        }
    }
    return tasks;
}
