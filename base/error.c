#include "base/error.h"

typedef SpryErrorDetail SpryErrorPrivate;

static void spry_error_private_init(SpryErrorPrivate *detail) {
    *detail = (SpryErrorDetail){ .exception_type = SPRY_EXCEPTION_NONE };
}

static void spry_error_private_copy(const SpryErrorPrivate *from, SpryErrorPrivate *to) {
    *to = *from;
    if (to->thrown)
        g_bytes_ref(to->thrown);
}

static void spry_error_private_clear(SpryErrorPrivate *detail) {
    g_bytes_unref(detail->thrown);
}

G_DEFINE_EXTENDED_ERROR(SpryError, spry_error)

SpryErrorDetail *spry_error_detail(const GError *error) {
    return error && error->domain == SPRY_ERROR ? spry_error_get_private(error) : NULL;
}

bool spry_error_not_run(const GError *error) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    return detail && detail->not_run;
}

SpryExceptionType spry_error_exception_type(const GError *error) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    return detail ? detail->exception_type : SPRY_EXCEPTION_NONE;
}
