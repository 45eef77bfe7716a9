#include "server/listen/certificates.h"

#include "base/log.h"
#include "base/options.h"

#include <pthread.h>
#include <sys/stat.h>

#define LOOK_INTERVAL SPRY_SECOND

struct SpryCertificates {
    SpryTlsFiles files;
    bool allows_plain;
    char *version;        /* Of the files, at the last look. */
    bool is_behind;       /* They could not be loaded then. The cause may pass with no change to them. */
    pthread_mutex_t lock; /* Guards `context`. */
    SSL_CTX *context;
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

SpryCertificates *spry_certificates_new(const SpryServerOptions *settings, GError **error) {
    SpryCertificates *certificates = g_new(SpryCertificates, 1);
    SpryTlsFiles files = { settings->tls_cert, settings->tls_key, settings->tls_client_ca };
    *certificates = (SpryCertificates){
        .files = files,
        .allows_plain = settings->tls_allow_plain,
        .version = version_of(&files),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    certificates->context = spry_tls_server_context(&files, error);
    if (!certificates->context)
        g_clear_pointer(&certificates, spry_certificates_free);
    else if (spry_tls_has_expired(certificates->context))
        spry_warn("the TLS certificate in %s has expired, so clients will refuse it", files.cert);
    return certificates;
}

void spry_certificates_free(SpryCertificates *certificates) {
    if (!certificates)
        return;
    SSL_CTX_free(certificates->context);
    g_free(certificates->version);
    g_free(certificates);
}

SpryLayer *spry_certificates_make_layer(void *data) {
    SpryCertificates *certificates = data;
    pthread_mutex_lock(&certificates->lock);
    SpryLayer *layer = spry_tls_server_layer_new(certificates->context, certificates->allows_plain);
    pthread_mutex_unlock(&certificates->lock);
    return layer;
}

bool spry_certificates_reload(SpryCertificates *certificates, GError **error) {
    g_autoptr(SSL_CTX) context = spry_tls_server_context(&certificates->files, error);
    if (!context)
        return false;
    if (spry_tls_has_expired(context))
        return spry_bad_option(error, "the TLS certificate in %s has expired", certificates->files.cert);
    pthread_mutex_lock(&certificates->lock);
    SSL_CTX_free(certificates->context);
    certificates->context = g_steal_pointer(&context);
    pthread_mutex_unlock(&certificates->lock);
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
    if (!certificates->is_behind)
        spry_log(G_LOG_LEVEL_MESSAGE, "now using the TLS certificate in %s", certificates->files.cert);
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
    spry_loop_call(loop, begin_following, certificates);
}
