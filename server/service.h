/* The seam between the server and a kind of stubs: a table of methods, and "bytes in, bytes out later". */
#ifndef SPRY_SERVER_SERVICE_H
#define SPRY_SERVER_SERVICE_H

#include <spry/service.h>
#include <spry/table.h>

typedef struct {
    SpryService *service;
    const SpryMethod *method; /* The server reads only its name and flags. */
    SpryFunction handler;     /* The adapter's. NULL if the program has none. */
    bool is_inline;
} SpryRoute;

/* Constant once the server has started. */
struct SpryService {
    /* Decodes the call's arguments and runs its handler, on a worker or a loop. Unless the call is oneway, it must come
     * to be answered. */
    void (*run)(SpryCall *call);
    char *name;
    void *data;
    uint32_t count;
    SpryRoute routes[]; /* Those of the base service first. */
};

/* The adapter then sets the handlers. */
SpryService *spry_service_new(const SpryServiceType *type, void (*run)(SpryCall *call), void *data);

#endif
