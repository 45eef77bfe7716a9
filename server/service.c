#include "server/service.h"

SpryService *spry_service_new(const SpryServiceType *type, void (*run)(SpryCall *call), void *data) {
    uint32_t count = 0;
    for (const SpryServiceType *level = type; level; level = level->base)
        count += level->count;

    SpryService *service = g_malloc(sizeof *service + count * sizeof(SpryRoute));
    *service = (SpryService){ .run = run, .name = g_strdup(type->name), .data = data, .count = count };
    for (const SpryServiceType *level = type; level; level = level->base) {
        count -= level->count;
        for (uint32_t i = 0; i < level->count; i++)
            service->routes[count + i] = (SpryRoute){ .service = service, .method = &level->methods[i] };
    }
    return service;
}

void spry_service_set_name(SpryService *service, const char *name) {
    g_return_if_fail(service && name);
    g_autofree char *previous G_GNUC_UNUSED = service->name;
    service->name = g_strdup(name);
}

bool spry_service_set_inline(SpryService *service, const char *method, GError **error) {
    g_return_val_if_fail(service, false);
    bool found = !method;
    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++)
        if (!method || strcmp(route->method->name, method) == 0)
            found = route->is_inline = true;
    if (!found)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "service %s has no method \"%s\"; use its name in the IDL",
                    service->name, method);
    return found;
}

void spry_service_free(SpryService *service) {
    if (!service)
        return;
    g_free(service->name);
    g_free(service);
}
