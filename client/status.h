/* What an HTTP status of 300 or more says about a call. */
#ifndef SPRY_CLIENT_STATUS_H
#define SPRY_CLIENT_STATUS_H

#include <spry/error.h>

enum {
    SPRY_FIRST_FAILED_STATUS = 300,
};

typedef struct {
    SpryErrorCode code;
    bool not_run;
    bool is_passing; /* Another attempt may fare better. */
} SpryStatusMeaning;

SpryStatusMeaning spry_http_status_meaning(unsigned status);

#endif
