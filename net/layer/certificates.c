#include "net/layer/certificates.h"

#include "base/log.h"
#include "base/options.h"
#include "base/path.h"

#include <pthread.h>
#include <sys/stat.h>

#define LOOK_INTERVAL SPRY_SECOND

typedef struct {
    int64_t cert, ca; /* In seconds since 1970. */
} Expiry;

struct SpryCertificates {
    SpryTlsFiles files; /* Owned. */
    SpryTlsLoader load;
    char *version;        /* Of the files, at the last look. */
    bool is_behind;       /* They could not be loaded then. The cause may pass with no change to them. */
    pthread_mutex_t lock; /* Guards the next two. */
    SSL_CTX *context;
    Expiry expiry;
    SpryLoop *follower; /* Or NULL. */
    SpryTimer timer;
};

/* Changes when a file is written or replaced, also behind a symbolic link. */
static char *version_of(const SpryTlsFiles *files) {
    GString *version = g_string_new(NULL);
    const char *paths[] = { files->cert, files->key, files->ca };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct stat file;
        if (paths[i] && stat(paths[i], &file) == 0)
            g_string_append_printf(version, "%ju %jd %jd.%ld;", (uintmax_t)file.st_ino, (intmax_t)file.st_size,
                                   (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
    return g_string_free(version, false);
}

/* Takes `context`. */
static void put_in_use(SpryCertificates *certificates, SSL_CTX *context) {
    Expiry expiry = { certificates->files.cert ? spry_tls_chain_expiry(context) : 0,
                      certificates->files.ca ? spry_tls_ca_expiry(context) : 0 };
    pthread_mutex_lock(&certificates->lock);
    SSL_CTX *old = certificates->context;
    certificates->context = context;
    certificates->expiry = expiry;
    pthread_mutex_unlock(&certificates->lock);
    SSL_CTX_free(old);
}

SpryCertificates *spry_certificates_new(const SpryTlsFiles *files, SpryTlsLoader load, GError **error) {
    SpryCertificates *certificates = g_new(SpryCertificates, 1);
    *certificates = (SpryCertificates){
        .files = { spry_absolute_path(files->cert), spry_absolute_path(files->key), spry_absolute_path(files->ca) },
        .load = load,
        .version = version_of(files),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    SSL_CTX *context = load(files, error);
    if (!context) {
        spry_certificates_free(certificates);
        return NULL;
    }
    put_in_use(certificates, context);
    if (spry_tls_has_expired(context))
        spry_warn("the TLS certificate in %s has expired, so peers will refuse it", files->cert);
    return certificates;
}

void spry_certificates_free(SpryCertificates *certificates) {
    if (!certificates)
        return;
    SSL_CTX_free(certificates->context);
    g_free((char *)certificates->files.cert);
    g_free((char *)certificates->files.key);
    g_free((char *)certificates->files.ca);
    g_free(certificates->version);
    g_free(certificates);
}

SSL_CTX *spry_certificates_context(SpryCertificates *certificates) {
    pthread_mutex_lock(&certificates->lock);
    SSL_CTX *context = certificates->context;
    SSL_CTX_up_ref(context);
    pthread_mutex_unlock(&certificates->lock);
    return context;
}

bool spry_certificates_reload(SpryCertificates *certificates, GError **error) {
    g_autoptr(SSL_CTX) context = certificates->load(&certificates->files, error);
    if (!context)
        return false;
    if (spry_tls_has_expired(context))
        return spry_bad_option(error, "the TLS certificate in %s has expired", certificates->files.cert);
    put_in_use(certificates, g_steal_pointer(&context));
    return true;
}

/* It also tries again if the last attempt failed, and logs a failure once. */
static void reload_if_changed(SpryCertificates *certificates) {
    g_autofree char *previous = certificates->version;
    certificates->version = version_of(&certificates->files);
    g_autoptr(GError) error = NULL;
    bool changed = !g_str_equal(previous, certificates->version);
    if (!changed && !certificates->is_behind)
        return;
    certificates->is_behind = !spry_certificates_reload(certificates, &error);
    const SpryTlsFiles *files = &certificates->files;
    if (!certificates->is_behind)
        spry_log(G_LOG_LEVEL_MESSAGE, "now using the TLS certificate in %s", files->cert ? files->cert : files->ca);
    else if (changed)
        spry_warn("keeping the old TLS certificate: %s", error->message);
}

static void on_timer(SpryTimer *timer) {
    reload_if_changed(SPRY_CONTAINER_OF(timer, SpryCertificates, timer));
    spry_timer_set(timer, timer->loop->now + LOOK_INTERVAL);
}

static void begin_following(void *certificates) {
    SpryTimer *timer = &((SpryCertificates *)certificates)->timer;
    spry_timer_init(timer, spry_loop_current(), on_timer);
    on_timer(timer);
}

void spry_certificates_follow(SpryCertificates *certificates, SpryLoop *loop) {
    if (!certificates->files.cert && !certificates->files.ca)
        return;
    certificates->follower = loop;
    spry_loop_call(loop, begin_following, certificates);
}

static void end_following(void *certificates) {
    spry_timer_set(&((SpryCertificates *)certificates)->timer, SPRY_NEVER);
    spry_certificates_free(certificates);
}

void spry_certificates_release(SpryCertificates *certificates) {
    if (certificates && certificates->follower)
        spry_loop_call(certificates->follower, end_following, certificates);
    else
        spry_certificates_free(certificates);
}

void spry_certificates_report(SpryCertificates *certificates, SpryMetrics *metrics, const char *metric,
                              const char *side, const char *name) {
    static const char help[] = "When the first certificate in that TLS file expires, since 1970.";
    pthread_mutex_lock(&certificates->lock);
    Expiry expiry = certificates->expiry;
    pthread_mutex_unlock(&certificates->lock);
    if (certificates->files.cert) {
        spry_metrics_label(metrics, side, name, "file", "cert", NULL);
        spry_metrics_gauge(metrics, metric, help, (double)expiry.cert);
    }
    if (certificates->files.ca) {
        spry_metrics_label(metrics, side, name, "file", "ca", NULL);
        spry_metrics_gauge(metrics, metric, help, (double)expiry.ca);
    }
}
