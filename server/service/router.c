#include "server/service/router.h"

#include "base/options.h"

enum {
    HASHED_BYTES = 256, /* A peer's name may be of any length. */
};

static guint hash_name(const void *key) {
    const SpryStr *name = key;
    guint hash = (guint)name->len;
    for (size_t i = 0; i < MIN(name->len, (size_t)HASHED_BYTES); i++)
        hash = hash * 33 + (guchar)name->data[i];
    return hash;
}

static gboolean names_equal(const void *a, const void *b) {
    return spry_str_equal(*(const SpryStr *)a, *(const SpryStr *)b);
}

static void free_name(void *key) {
    g_free((char *)((SpryStr *)key)->data);
    g_free(key);
}

void spry_router_init(SpryRouter *router) {
    router->services = g_ptr_array_new_with_free_func((GDestroyNotify)spry_service_free);
    router->routes = g_hash_table_new_full(hash_name, names_equal, free_name, NULL);
    router->by_index = g_ptr_array_new();
}

void spry_router_clear(SpryRouter *router) {
    g_hash_table_unref(router->routes);
    g_ptr_array_unref(router->by_index);
    g_ptr_array_unref(router->services);
}

/* Takes `name`. */
static void add_route(SpryRouter *router, char *name, SpryRoute *route) {
    SpryRouteName entry = { spry_str(name), route };
    g_hash_table_add(router->routes, g_memdup2(&entry, sizeof entry));
}

bool spry_router_add(SpryRouter *router, SpryService *service, GError **error) {
    for (guint i = 0; i < router->services->len; i++) {
        if (strcmp(((SpryService *)router->services->pdata[i])->name, service->name) == 0) {
            spry_bad_option(error, "the server has a service named %s already; rename one with spry_service_set_name",
                            service->name);
            spry_service_free(service);
            return false;
        }
    }

    for (SpryRoute *route = service->routes; route < service->routes + service->count; route++) {
        route->index = router->by_index->len;
        g_ptr_array_add(router->by_index, route);
        add_route(router, g_strconcat(service->name, ":", route->method->name, NULL), route);
        if (router->services->len == 0)
            add_route(router, g_strdup(route->method->name), route);
    }
    g_ptr_array_add(router->services, service);
    return true;
}

void spry_router_share(SpryRouter *router, SpryRoute *route) {
    const char *method = route->method->name;
    if (!spry_router_find(router, spry_str(method)))
        add_route(router, g_strdup(method), route);
    for (guint i = 0; i < router->services->len; i++) {
        g_autofree char *name = g_strconcat(((SpryService *)router->services->pdata[i])->name, ":", method, NULL);
        if (!spry_router_find(router, spry_str(name)))
            add_route(router, g_steal_pointer(&name), route);
    }
}
