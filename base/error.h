/* What a GError of the SPRY_ERROR domain carries besides its code and message. */
#ifndef SPRY_BASE_ERROR_H
#define SPRY_BASE_ERROR_H

#include <spry/error.h>

typedef struct {
    bool not_run;
    SpryExceptionType exception_type;
    size_t offset;
    GBytes *thrown; /* Owned. Holds a declared exception, in a form that client/ knows. */
} SpryErrorDetail;

/* NULL if `error` is NULL or of another domain. */
SpryErrorDetail *spry_error_detail(const GError *error);

#endif
