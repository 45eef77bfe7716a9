#include "net/login/library.h"

#include <dlfcn.h>
#include <string.h>

char *spry_library_load(const char *file, const char *const *names, void *table) {
    void *library = dlopen(file, RTLD_NOW), *address = library;
    for (size_t i = 0; address && names[i]; i++) {
        address = dlsym(library, names[i]);
        memcpy((char *)table + i * sizeof address, (const void *)&address, sizeof address);
    }
    return address ? NULL : g_strdup(dlerror());
}
