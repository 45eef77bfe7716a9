#include "base/error.h"

#include <pthread.h>

typedef SpryErrorDetail SpryDomainPrivate;

static void spry_domain_private_init(SpryDomainPrivate *detail) {
    *detail = (SpryErrorDetail){ .exception_type = SPRY_EXCEPTION_NONE, .offset = SIZE_MAX };
}

static void spry_domain_private_copy(const SpryDomainPrivate *from, SpryDomainPrivate *to) {
    *to = *from;
    if (to->thrown)
        g_bytes_ref(to->thrown);
}

static void spry_domain_private_clear(SpryDomainPrivate *detail) {
    g_bytes_unref(detail->thrown);
}

GQuark spry_domain_quark(void);
G_DEFINE_EXTENDED_ERROR(SpryDomain, spry_domain)

static GQuark domain;

static void register_domain(void) {
    domain = spry_domain_quark();
}

/* The macro's own guard is a GLib lock, which ThreadSanitizer cannot see. */
GQuark spry_error_quark(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_domain);
    return domain;
}

SpryErrorDetail *spry_error_detail(const GError *error) {
    return error && error->domain == SPRY_ERROR ? spry_domain_get_private(error) : NULL;
}

bool spry_error_not_run(const GError *error) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    return detail && detail->not_run;
}

size_t spry_error_offset(const GError *error) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    return detail ? detail->offset : SIZE_MAX;
}

SpryExceptionType spry_error_exception_type(const GError *error) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    return detail ? detail->exception_type : SPRY_EXCEPTION_NONE;
}
