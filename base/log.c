#include "base/log.h"

#include <string.h>

void spry_warn_limited(SpryLogLimit *limit, const char *format, ...) {
    SpryTime now = spry_now(), quiet_until = atomic_load(&limit->quiet_until);
    if (now < quiet_until || !atomic_compare_exchange_strong(&limit->quiet_until, &quiet_until, now + SPRY_SECOND)) {
        atomic_fetch_add(&limit->suppressed, 1);
        return;
    }

    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);

    unsigned suppressed = atomic_exchange(&limit->suppressed, 0);
    if (suppressed)
        g_warning("%s (and %u more like it)", text, suppressed);
    else
        g_warning("%s", text);
}

const char *spry_printable(char *out, size_t size, const char *text, size_t len) {
    size_t at = 0;
    while (at < len) {
        gunichar letter = g_utf8_get_char_validated(text + at, (gssize)(len - at));
        bool printable = g_unichar_validate(letter) && g_unichar_isprint(letter);
        size_t width = printable ? (size_t)g_unichar_to_utf8(letter, NULL) : 1;
        if (at + width >= size)
            break;
        memcpy(out + at, printable ? text + at : "?", width);
        at += width;
    }
    out[at] = '\0';
    return out;
}
