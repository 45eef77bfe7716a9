#include "base/spawn.h"

#include "base/headroom.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

enum {
    LONGEST_KERNEL_NAME = 15,
    SHORTEST_WORD = 3,
};

typedef struct {
    void (*run)(void *data);
    void *data;
    void (*after)(void);
    char name[64], kernel_name[LONGEST_KERNEL_NAME + 1];
    bool has_taken_name;
} Start;

static _Thread_local const char *own_name;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *taken; /* The kernel's names of the threads that run. */
static GSList *inherited; /* Those of the processes that this one was forked from. Kept for leak checkers. */

/* A program that a user's code starts inherits the thread's mask, so spry blocks only these two. They come from a write
 * that fails, which then returns an error and does not end the server. */
static void mask_write_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(how, &signals, NULL);
}

static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    inherited = g_slist_prepend(inherited, g_steal_pointer(&taken));
    if (own_name)
        mask_write_signals(SIG_UNBLOCK);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void give_name_back(const Start *start) {
    pthread_mutex_lock(&lock);
    if (start->has_taken_name && taken)
        g_hash_table_remove(taken, start->kernel_name);
    pthread_mutex_unlock(&lock);
}

static void *thread_main(void *argument) {
    Start start = *(Start *)argument;
    g_free(argument);
    mask_write_signals(SIG_BLOCK);
    prctl(PR_SET_NAME, start.kernel_name);
    own_name = start.name;
    start.run(start.data);
    own_name = NULL;
    give_name_back(&start);
    if (start.after)
        start.after();
    return NULL;
}

static bool is_letter(char byte) {
    return g_ascii_isalpha(byte) || (guchar)byte >= 0x80;
}

/* From the last word to the first, until the name fits, erases each letter that has `kept` letters before it. */
static void shorten_words(GString *name, size_t kept) {
    for (size_t at = name->len; at-- && name->len > LONGEST_KERNEL_NAME;) {
        size_t before = 0;
        while (before < at && before < kept && is_letter(name->str[at - before - 1]))
            before++;
        bool starts_character = ((guchar)name->str[at] & 0xc0) != 0x80;
        size_t len = (size_t)(g_utf8_next_char(name->str + at) - (name->str + at));
        if (is_letter(name->str[at]) && starts_character && before == kept)
            g_string_erase(name, (gssize)at, (gssize)MIN(len, name->len - at));
    }
}

/* The kernel would cut the end off, where the number is that tells a pool's threads apart. */
static void name_for_kernel(Start *start, const char *whole) {
    g_autoptr(GString) name = g_string_new(whole);
    shorten_words(name, SHORTEST_WORD);
    shorten_words(name, 0);
    size_t excess = name->len - MIN(name->len, (size_t)LONGEST_KERNEL_NAME);
    g_strlcpy(start->kernel_name, name->str + excess, sizeof start->kernel_name);
}

/* Each server and pool counts its threads from 1, so a name may be in use. */
static void take_name(Start *start) {
    pthread_mutex_lock(&lock);
    if (!taken)
        taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned copy = 2; g_hash_table_contains(taken, start->kernel_name); copy++) {
        g_autofree char *name = g_strdup_printf("%s#%u", start->name, copy);
        name_for_kernel(start, name);
    }
    start->has_taken_name = g_hash_table_add(taken, g_strdup(start->kernel_name));
    pthread_mutex_unlock(&lock);
}

static int create(pthread_t *thread, SpryThreadOptions options, Start *start) {
    pthread_attr_t attributes;
    int failure = pthread_getattr_default_np(&attributes);
    if (failure)
        return failure;
    failure = options.stack_size ? pthread_attr_setstacksize(&attributes, options.stack_size)
                                 : pthread_attr_getstacksize(&attributes, &options.stack_size);
    if (!failure && !spry_has_room_for_stack(options.stack_size, options.is_optional))
        failure = ENOMEM;
    if (!failure)
        failure = pthread_create(thread, &attributes, thread_main, start);
    pthread_attr_destroy(&attributes);
    return failure;
}

bool spry_spawn(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data, void (*after)(void),
                GError **error) {
    spry_bound_malloc_arenas();
    (void)SPRY_ERROR; /* GLib makes its lock for errors at the first use, in a way that ThreadSanitizer cannot see. */
    Start *start = g_new(Start, 1);
    *start = (Start){ .run = run, .data = data, .after = after };
    g_strlcpy(start->name, options.name, sizeof start->name);
    name_for_kernel(start, options.name);
    if (!options.may_share_name)
        take_name(start);

    int failure = create(thread, options, start);
    if (failure) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot start thread %s: %s", options.name,
                    g_strerror(failure));
        give_name_back(start);
        g_free(start);
    }
    return !failure;
}

const char *spry_thread_name(void) {
    return own_name;
}
