#include "base/options.h"

#include <string.h>

enum {
    LARGEST_OPTIONS = 4096, /* Anything larger is an uninitialised `size`. */
};

bool spry_options_copy(void *copy, size_t size, const void *given, const char *macro, GError **error) {
    memset(copy, 0, size);
    if (!given)
        return true;

    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > LARGEST_OPTIONS)
        return spry_bad_option(error, "the options have a size of %zu; make them with %s(...)", given_size, macro);
    for (size_t i = size; i < given_size; i++) {
        if (((const uint8_t *)given)[i] != 0)
            return spry_bad_option(
                error, "%s sets an option that spry " SPRY_VERSION " does not have; upgrade the library", macro);
    }
    memcpy(copy, given, MIN(size, given_size));
    return true;
}

bool spry_check_range(const char *name, size_t value, size_t least, size_t most, GError **error) {
    if (value < least)
        return spry_bad_option(error, "%s is %zu, and must be at least %zu", name, value, least);
    if (value > most)
        return spry_bad_option(error, "%s is %zu, and must be at most %zu", name, value, most);
    return true;
}

bool spry_settle_max_decoded(size_t *max_decoded, GError **error) {
    if (*max_decoded == 0)
        return true;
    *max_decoded = spry_size_option(*max_decoded, 0);
    return spry_check_range("max_decoded", *max_decoded, 1, SIZE_MAX, error);
}

bool spry_bad_option(GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SPRY_ERROR, SPRY_ERROR_OPTION, format, args));
    va_end(args);
    return false;
}
