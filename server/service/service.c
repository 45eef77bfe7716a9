#include "server/service/service.h"

#include "base/options.h"
#include "pool/calls.h"
#include "pool/pool.h"

SpryService *spry_service_new(const SpryServiceType *type, void (*run)(SpryCall *call), void *data) {
    uint32_t count = type->count;
    for (const SpryServiceType *level = type->base; level; level = level->base)
        count += level->count;

    SpryService *service = g_malloc(sizeof *service + count * sizeof(SpryRoute));
    *service = (SpryService){ .run = run, .type = type, .name = g_strdup(type->name), .data = data, .count = count };
    for (const SpryServiceType *level = type; level; level = level->base) {
        count -= level->count;
        for (uint32_t i = 0; i < level->count; i++)
            service->routes[count + i] = (SpryRoute){ .service = service,
                                                      .method = &level->methods[i],
                                                      .name = spry_str(level->methods[i].name),
                                                      .load = g_new0(SpryRouteLoad, 1) };
    }
    return service;
}

void spry_service_set_name(SpryService *service, const char *name) {
    g_return_if_fail(service && name);
    g_autofree char *previous G_GNUC_UNUSED = service->name;
    service->name = g_strdup(name);
}

void spry_service_set_ordered(SpryService *service) {
    g_return_if_fail(service);
    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++)
        route->is_ordered = true;
}

/* A `pool` of NULL is the IO loop. */
static void place_route(SpryRoute *route, SpryPool *pool) {
    g_clear_pointer(&route->pool, spry_pool_unref);
    route->pool = pool ? spry_pool_ref(pool) : NULL;
    route->is_inline = !pool;
}

static bool place(SpryService *service, const char *method, SpryPool *pool, GError **error) {
    bool found = !method;
    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++) {
        if (method && strcmp(route->method->name, method) != 0)
            continue;
        place_route(route, pool);
        found = true;
    }
    return found
           || spry_bad_option(error, "service %s has no method \"%s\"; use its name in the IDL", service->name, method);
}

bool spry_service_set_inline(SpryService *service, const char *method, GError **error) {
    g_return_val_if_fail(service, false);
    return place(service, method, NULL, error);
}

bool spry_service_set_pool(SpryService *service, const char *method, SpryPool *pool, GError **error) {
    g_return_val_if_fail(service && pool, false);
    return place(service, method, pool, error);
}

void spry_service_place_rest(SpryService *service, SpryPool *pool) {
    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++)
        if (!route->pool && !route->is_inline)
            place_route(route, pool);
}

void spry_service_free(SpryService *service) {
    if (!service)
        return;
    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++) {
        if (route->pool)
            spry_pool_forget_method(route->pool, &route->load->share);
        g_clear_pointer(&route->pool, spry_pool_unref);
        g_free(route->load);
    }
    if (service->free_adapter)
        service->free_adapter(service->adapter);
    g_free(service->name);
    g_free(service);
}
