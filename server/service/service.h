/* The seam between the server and a kind of stubs: a table of methods, and "bytes in, bytes out later". */
#ifndef SPRY_SERVER_SERVICE_SERVICE_H
#define SPRY_SERVER_SERVICE_SERVICE_H

#include "base/private.h"
#include "pool/policy/shares.h"

#include <spry/service.h>
#include <spry/table.h>
#include <stdatomic.h>

/* What changes as a method is called. */
typedef struct {
    SpryMethodShare share;     /* Its pool's. */
    atomic_uint deferred;      /* Calls whose handlers have returned without answering. */
    atomic_size_t usual_reply; /* The size of its largest recent replies, if that is not light. */
    atomic_size_t next_reply;  /* The room that its next reply is expected to need. */
} SpryRouteLoad;

typedef struct {
    SpryService *service;
    const SpryMethod *method; /* The server reads only its name, flags and outcome. */
    SpryStr name;             /* The method's. */
    SpryFunction handler;     /* The adapter's. NULL if the program has none. */
    SpryPool *pool;           /* Holds a reference. NULL until the server fills it in, unless the program chose one. */
    bool is_inline;
    bool is_ordered; /* What follows a call on its connection waits for the handler to return. */
    uint32_t index;  /* Among all the routes of its server. */
    SpryRouteLoad *load;
} SpryRoute;

/* Constant once the server has started. */
struct SpryService {
    /* Decodes the call's arguments and runs its handler, on a worker or a loop. Unless the call is oneway, it must come
     * to be answered. */
    void (*run)(SpryCall *call);
    void *adapter; /* For `run`. */
    GDestroyNotify free_adapter;
    bool is_serial; /* Its calls get a pool of one worker, unless the program chose a place. */
    const SpryServiceType *type;
    char *name;
    void *data;
    uint32_t count;
    SpryRoute routes[]; /* Those of the base service first. */
};

/* The adapter then sets the handlers. */
SPRY_PRIVATE SpryService *spry_service_new(const SpryServiceType *type, void (*run)(SpryCall *call), void *data);

/* Says where the methods run for which the program chose no place: on `pool`, or for NULL on the IO loop. */
void spry_service_place_rest(SpryService *service, SpryPool *pool);

#endif
