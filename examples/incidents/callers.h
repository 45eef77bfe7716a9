/* The shop's callers. As real ones do, they keep coming at their own rate, however slow the server is. */
#ifndef INCIDENTS_CALLERS_H
#define INCIDENTS_CALLERS_H

#include "shop.h"

#include <spry/spry.h>
#include <stdatomic.h>

typedef void (*ShopCallback)(const GError *error, int32_t result, void *data);

/* Those of one method. They have a client of their own, so that their replies never wait behind another method's. */
typedef struct {
    const char *method;
    bool (*call)(SpryClient *client, const SpryCallOptions *options, int32_t item, ShopCallback done, void *data,
                 GError **error);
    SpryClient *client;
    uint32_t timeout_ms; /* Of the next calls. Default: the client's. */
    atomic_uint in_flight, answered, timed_out, failed;
} Callers;

typedef struct {
    unsigned answered, timed_out, failed;
} Outcomes;

/* Once, before the rest. */
bool callers_init(GError **error);

bool callers_connect(Callers *callers, size_t count, const SpryServer *server, const SpryClientOptions *options,
                     GError **error);

/* For `ms`, each makes `per_second` calls a second. Does not wait for the replies. */
void callers_run(Callers *callers, size_t count, int per_second, int ms);

/* Waits until every call has ended, which the timeout sees to. */
void callers_wait(Callers *callers, size_t count);

/* How the calls ended since this was last asked. */
Outcomes callers_take_outcomes(Callers *callers);

/* Waits first. */
void callers_close(Callers *callers, size_t count);

#endif
