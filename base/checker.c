#include "base/checker.h"

#include <link.h>
#include <string.h>

void asan_init(void) __asm__("__asan_init") __attribute__((weak, visibility("default")));

bool spry_has_checker;

/* valgrind's other tools, which profile, should see spry as it really runs. */
static int is_memcheck(struct dl_phdr_info *library, size_t size __attribute__((unused)),
                       void *data __attribute__((unused))) {
    return strstr(library->dlpi_name, "/vgpreload_memcheck") != NULL;
}

/* Before a statically linked program's own constructors, which may allocate. */
__attribute__((constructor(101))) static void find_checker(void) {
    spry_has_checker = asan_init || dl_iterate_phdr(is_memcheck, NULL);
}

/* AddressSanitizer does not see what spry reads, but does see what the C library reads for it. */
void spry_checker_touch(const void *memory) {
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    if (spry_has_checker)
        copy(&(char){ 0 }, memory, 1);
}
