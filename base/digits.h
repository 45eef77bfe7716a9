/* Numbers as text, in any locale. It is all inline, since the IDL compiler does not link libspry. */
#ifndef SPRY_BASE_DIGITS_H
#define SPRY_BASE_DIGITS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Two digits, in lower case, which alone Apache's C++ and Java read. Returns their end. */
static inline uint8_t *spry_put_hex(uint8_t *at, uint8_t byte) {
    static const uint8_t digits[] = "0123456789abcdef";
    *at++ = digits[byte >> 4];
    *at++ = digits[byte & 0xf];
    return at;
}

static inline bool spry_parse_hex(const uint8_t *digits, size_t count, uint32_t *value) {
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (!g_ascii_isxdigit(digits[i]))
            return false;
        *value = *value << 4 | (uint32_t)g_ascii_xdigit_value((char)digits[i]);
    }
    return true;
}

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} SpryDigits;

/* With no more digits than it needs to read back the same. */
static inline SpryDigits spry_shortest_double(double number) {
    static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
    SpryDigits digits;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(digits.text, sizeof digits.text, formats[i], number), NULL) == number)
            break;
    return digits;
}

#endif
