#include "pool/queue.h"

static int compare_priorities(const void *left, const void *right) {
    int a = GPOINTER_TO_INT(left), b = GPOINTER_TO_INT(right);
    return (a > b) - (a < b);
}

void spry_queue_init(SpryTaskQueue *queue, bool by_priority) {
    *queue = (SpryTaskQueue){ 0 };
    if (by_priority) {
        queue->must_run.levels = g_tree_new(compare_priorities);
        queue->droppable.levels = g_tree_new(compare_priorities);
    }
}

void spry_queue_clear(SpryTaskQueue *queue) {
    g_clear_pointer(&queue->must_run.levels, g_tree_unref);
    g_clear_pointer(&queue->droppable.levels, g_tree_unref);
}

static void *level_of(const SpryTask *task) {
    return GINT_TO_POINTER(task->priority);
}

static SpryTask *last_of(GTreeNode *level) {
    return level ? g_tree_node_value(level) : NULL;
}

/* The last task of a higher priority than that of `task`, if there is one. */
static SpryTask *last_above(const SpryLane *lane, const SpryTask *task) {
    return lane->levels ? last_of(g_tree_upper_bound(lane->levels, level_of(task))) : NULL;
}

static bool ends_its_level(const SpryTask *task) {
    return !task->next || task->next->priority != task->priority;
}

/* Makes neighbours of the two. NULL stands for an end of the lane. */
static void join(SpryLane *lane, SpryTask *before, SpryTask *after) {
    *(before ? &before->next : &lane->first) = after;
    if (after)
        after->reserved[SPRY_TASK_PREVIOUS] = (uintptr_t)before;
    else
        lane->last = before;
}

static void insert(SpryTaskQueue *queue, SpryLane *lane, SpryTask *before, SpryTask *task) {
    join(lane, task, before ? before->next : lane->first);
    join(lane, before, task);
    if (lane->levels && ends_its_level(task))
        g_tree_insert(lane->levels, level_of(task), task);
    __atomic_store_n(&task->reserved[SPRY_TASK_LANE], (uintptr_t)lane, __ATOMIC_RELAXED);
    queue->length++;
}

static SpryTask *extract(SpryTaskQueue *queue, SpryLane *lane, SpryTask *task) {
    SpryTask *before = (SpryTask *)(uintptr_t)task->reserved[SPRY_TASK_PREVIOUS];
    if (lane->levels && ends_its_level(task)) {
        if (before && before->priority == task->priority)
            g_tree_insert(lane->levels, level_of(task), before);
        else
            g_tree_remove(lane->levels, level_of(task));
    }
    join(lane, before, g_steal_pointer(&task->next));
    __atomic_store_n(&task->reserved[SPRY_TASK_LANE], 0, __ATOMIC_RELAXED);
    queue->length--;
    return task;
}

static SpryLane *lane_for(SpryTaskQueue *queue, const SpryTask *task) {
    return spry_task_kind(task) == SPRY_TASK_MUST_RUN ? &queue->must_run : &queue->droppable;
}

void spry_queue_push(SpryTaskQueue *queue, SpryTask *task) {
    SpryLane *lane = lane_for(queue, task);
    task->reserved[SPRY_TASK_ORDER] = queue->pushed++;
    insert(queue, lane, lane->levels ? last_of(g_tree_lower_bound(lane->levels, level_of(task))) : lane->last, task);
}

void spry_queue_put_back(SpryTaskQueue *queue, SpryTask *task) {
    SpryLane *lane = lane_for(queue, task);
    insert(queue, lane, last_above(lane, task), task);
}

static bool goes_before(const SpryLane *lane, const SpryLane *other) {
    const SpryTask *a = lane->first, *b = other->first;
    if (!a || !b)
        return a;
    if (lane->levels && a->priority != b->priority)
        return a->priority > b->priority;
    return a->reserved[SPRY_TASK_ORDER] < b->reserved[SPRY_TASK_ORDER];
}

SpryTask *spry_queue_peek(const SpryTaskQueue *queue) {
    return goes_before(&queue->must_run, &queue->droppable) ? queue->must_run.first : queue->droppable.first;
}

SpryTask *spry_queue_pop(SpryTaskQueue *queue) {
    SpryTask *task = spry_queue_peek(queue);
    return task ? extract(queue, lane_for(queue, task), task) : NULL;
}

bool spry_queue_remove(SpryTaskQueue *queue, SpryTask *task) {
    SpryLane *lane = (SpryLane *)(uintptr_t)__atomic_load_n(&task->reserved[SPRY_TASK_LANE], __ATOMIC_RELAXED);
    if (lane != &queue->must_run && lane != &queue->droppable)
        return false;
    extract(queue, lane, task);
    return true;
}

SpryTask *spry_queue_evict(SpryTaskQueue *queue, const SpryTask *newcomer) {
    SpryLane *lane = &queue->droppable;
    if (!lane->last || (lane->levels && lane->last->priority > newcomer->priority))
        return NULL;
    SpryTask *before = last_above(lane, lane->last);
    return extract(queue, lane, before ? before->next : lane->first);
}

SpryTask *spry_queue_take_droppable(SpryTaskQueue *queue) {
    SpryTask *tasks = NULL;
    for (SpryTask **end = &tasks; queue->droppable.first; end = &(*end)->next)
        *end = extract(queue, &queue->droppable, queue->droppable.first);
    return tasks;
}
