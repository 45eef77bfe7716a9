#include "redis.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs in the child. SIGKILL is the one signal that ends a frozen process. */
static void die_with(void *parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != GPOINTER_TO_INT(parent))
        _exit(1);
}

/* Redis cannot pick a port. A socket that is bound but does not listen keeps one free, and lets Redis bind it too. */
static int reserve_port(int *port, GError **error) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0
        && bind(fd, (struct sockaddr *)&address, size) == 0
        && getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "no port for Redis: %s", g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool spawn(Redis *redis, const char *folder, GError **error) {
    g_autofree char *port = g_strdup_printf("%d", redis->port);
    const char *command[] = { "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", NULL };
    int log;
    if (!g_spawn_async_with_pipes(folder, (char **)command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                  die_with, GINT_TO_POINTER(getpid()), &redis->pid, NULL, &log, NULL, error))
        return false;

    char line[512] = "";
    redis->log = fdopen(log, "r");
    while (redis->log && fgets(line, sizeof line, redis->log))
        if (strstr(line, "Ready to accept connections"))
            return true;
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "redis-server did not start: %s", g_strchomp(line));
    return false;
}

bool redis_start(Redis *redis, GError **error) {
    int reservation = reserve_port(&redis->port, error);
    if (reservation < 0)
        return false;
    g_autofree char *folder = g_dir_make_tmp("spry-redis-XXXXXX", error); /* One with no dump to load. */
    bool started = folder && spawn(redis, folder, error);
    if (folder)
        rmdir(folder);
    close(reservation);
    return started;
}

void redis_freeze(const Redis *redis) {
    kill(redis->pid, SIGSTOP);
    waitid(P_PID, (id_t)redis->pid, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT);
}

void redis_thaw(const Redis *redis) {
    kill(redis->pid, SIGCONT);
}

void redis_stop(Redis *redis) {
    if (redis->pid) {
        kill(redis->pid, SIGKILL);
        waitpid(redis->pid, NULL, 0);
    }
    if (redis->log)
        fclose(redis->log);
    *redis = (Redis){ 0 };
}
