#include "net/socket/door.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

struct SpryDoor {
    char *name;
    int bell; /* Counts `waiting`. */
    uint32_t backlog;
    GQueue waiting; /* The server's end of each pair. */
    pid_t owner;    /* A forked child has a copy of the door, and no server behind it. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the rest, and each door's `waiting`. */
static GSList *doors;
static uint64_t opened;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void give_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, give_lock, give_lock);
}

SpryDoor *spry_door_open(uint32_t backlog, GArray *fds, GError **error) {
    int bell = eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC);
    if (bell < 0) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot listen within the process: %s", g_strerror(errno));
        return NULL;
    }
    g_array_append_val(fds, bell);
    SpryDoor *door = g_new(SpryDoor, 1);
    *door = (SpryDoor){ .bell = bell, .backlog = backlog, .owner = getpid() };
    take_lock();
    door->name = g_strdup_printf(SPRY_DOOR_PREFIX "%" G_GUINT64_FORMAT, ++opened);
    doors = g_slist_prepend(doors, door);
    give_lock();
    return door;
}

void spry_door_close(SpryDoor *door) {
    if (!door)
        return;
    take_lock();
    doors = g_slist_remove(doors, door);
    give_lock();
    while (door->waiting.length)
        close(GPOINTER_TO_INT(g_queue_pop_head(&door->waiting)));
    g_free(door->name);
    g_free(door);
}

const char *spry_door_name(const SpryDoor *door) {
    return door->name;
}

int spry_door_accept(SpryDoor *door) {
    take_lock();
    bool has_one = eventfd_read(door->bell, &(eventfd_t){ 0 }) == 0;
    int fd = has_one ? GPOINTER_TO_INT(g_queue_pop_head(&door->waiting)) : -1;
    give_lock();
    errno = EAGAIN;
    return fd;
}

/* With the lock held. Returns 0 or an errno. */
static int knock(const char *name, int pair[2]) {
    for (const GSList *each = doors; each; each = each->next) {
        SpryDoor *door = each->data;
        if (!g_str_equal(door->name, name) || door->owner != getpid())
            continue;
        if (door->waiting.length > door->backlog)
            return EAGAIN;
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0)
            return errno;
        g_queue_push_tail(&door->waiting, GINT_TO_POINTER(pair[1]));
        eventfd_write(door->bell, 1);
        return 0;
    }
    return ECONNREFUSED;
}

int spry_door_connect(const char *name) {
    int pair[2] = { -1, -1 };
    take_lock();
    int failure = knock(name, pair);
    give_lock();
    errno = failure;
    return pair[0];
}
