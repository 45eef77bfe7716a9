/* Posts one request at a time to the collector, over a channel that it keeps. On a loop that serves nothing else, since
 * looking the name up and connecting block. */
#ifndef SPRY_NET_TRACE_UPLOAD_H
#define SPRY_NET_TRACE_UPLOAD_H

#include "net/channel/channel.h"
#include "net/trace/settings.h"

typedef struct {
    unsigned status;      /* 0 if there was no response. */
    SpryTime retry_after; /* Or 0. */
    uint64_t rejected;    /* Spans, in spite of a success. */
    char *why;            /* It holds none of the collector's text, which may repeat a secret. */
} SpryUploadResult;

typedef void (*SpryUploadDone)(const SpryUploadResult *result);

typedef struct {
    SpryLoop *loop;
    const SpryOtlpEndpoint *endpoint;
    SpryUploadDone done;
    SpryChannel *channel; /* Or NULL. */
    SSL_SESSION *tls_ticket;
    SpryJob update;
    SpryTimer timer;
    bool is_busy;
    SpryBuffer request;      /* Until the channel takes it. */
    SpryUploadResult result; /* Known once it has a `why`. */
} SpryUpload;

void spry_upload_init(SpryUpload *upload, SpryLoop *loop, const SpryOtlpEndpoint *endpoint, SpryUploadDone done);
/* Copies `body`, and calls `done` in a later job. */
void spry_upload_start(SpryUpload *upload, const GString *body, SpryTime deadline);
/* Closes the connection. `done` will not be called. */
void spry_upload_stop(SpryUpload *upload);

#endif
