#include "wire/codec/json_text.h"

#include "base/digits.h"

/* The short escapes, in step. The last is only read: Apache's C++ refuses it. */
static const char escape_letters[] = "\"\\bfnrt/", escaped_bytes[] = "\"\\\b\f\n\r\t/";

/* One escape, which gives a UTF-16 unit. */
static bool read_unit(SpryReader *in, uint32_t *unit) {
    uint8_t start[2], digits[4];
    if (!spry_read_raw(in, start, sizeof start))
        return false;
    const char *letter = memchr(escape_letters, start[1], sizeof escape_letters - 1);
    if (start[0] != '\\' || (!letter && start[1] != 'u'))
        return spry_fault(&in->fault, SPRY_FAULT_BAD_ESCAPE);
    if (letter) {
        *unit = (uint8_t)escaped_bytes[letter - escape_letters];
        return true;
    }
    return spry_read_raw(in, digits, sizeof digits)
           && (spry_parse_hex(digits, sizeof digits, unit) || spry_fault(&in->fault, SPRY_FAULT_BAD_ESCAPE));
}

/* One escape, or a surrogate pair of them. */
static bool read_escape(SpryReader *in, gunichar *character) {
    uint32_t low;
    if (!read_unit(in, character))
        return false;
    if (*character >> 10 == 0xd800 >> 10) {
        if (!read_unit(in, &low))
            return false;
        if (low >> 10 == 0xdc00 >> 10)
            *character = 0x10000 + ((*character & 0x3ff) << 10 | (low & 0x3ff));
    }
    return g_unichar_validate(*character) || spry_fault(&in->fault, SPRY_FAULT_BAD_ESCAPE);
}

/* Control bytes may stand unescaped, as Apache's Python writes them. */
bool spry_json_read_string(SpryReader *in, SpryJsonString *string) {
    const uint8_t *start = in->at;
    size_t len = 0;
    while (in->at != in->end && *in->at != '"') {
        gunichar character;
        if (*in->at != '\\') {
            in->at++;
            len++;
        } else if (read_escape(in, &character)) {
            len += (size_t)g_unichar_to_utf8(character, NULL);
        } else {
            return false;
        }
    }
    if (in->at == in->end)
        return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
    *string = (SpryJsonString){ { start, (size_t)(in->at++ - start) }, len };
    return true;
}

void spry_json_unescape(uint8_t *at, const SpryJsonString *string) {
    SpryReader in = { .at = string->spelling.data, .end = string->spelling.data + string->spelling.len };
    while (in.at != in.end) {
        gunichar character;
        if (*in.at != '\\')
            *at++ = *in.at++;
        else if (read_escape(&in, &character))
            at += g_unichar_to_utf8(character, (char *)at);
    }
}

static bool needs_escape(uint8_t byte) {
    return byte < ' ' || byte == '"' || byte == '\\';
}

static uint8_t *put_escape(uint8_t *at, uint8_t byte) {
    const char *found = memchr(escaped_bytes, byte, sizeof escaped_bytes - 1);
    if (!found)
        return spry_put_hex(spry_put_raw(at, "\\u00", 4), byte);
    return spry_put_raw(at, (char[]){ '\\', escape_letters[found - escaped_bytes] }, 2);
}

size_t spry_json_escaped_size(SprySpan text) {
    uint8_t escape[SPRY_JSON_ESCAPE_SIZE];
    size_t size = 0;
    for (size_t i = 0; i < text.len; i++)
        size += needs_escape(text.data[i]) ? (size_t)(put_escape(escape, text.data[i]) - escape) : 1;
    return size;
}

uint8_t *spry_json_put_text(uint8_t *at, SprySpan text) {
    for (size_t i = 0; i < text.len; i++) {
        if (needs_escape(text.data[i]))
            at = put_escape(at, text.data[i]);
        else
            *at++ = text.data[i];
    }
    return at;
}

uint8_t *spry_json_put_name(uint8_t *at, SprySpan name) {
    for (size_t i = 0, len; i < name.len; i += len) {
        const uint8_t *next = name.data + i;
        SpryReader in = { .at = next, .end = name.data + name.len };
        len = 1;
        if (*next == '\\' && read_escape(&in, &(gunichar){ 0 })) {
            len = (size_t)(in.at - next);
            at = spry_put_raw(at, next, len);
        } else if (needs_escape(*next)) {
            at = put_escape(at, *next);
        } else if (g_unichar_validate(g_utf8_get_char_validated((const char *)next, in.end - next))) {
            len = (size_t)(g_utf8_next_char((const char *)next) - (const char *)next);
            at = spry_put_raw(at, next, len);
        } else {
            at = spry_put_raw(at, "\\ufffd", SPRY_JSON_ESCAPE_SIZE);
        }
    }
    return at;
}

uint8_t *spry_json_put_base64(uint8_t *at, SprySpan bytes) {
    int state = 0, save = 0;
    if (bytes.len)
        at += g_base64_encode_step(bytes.data, bytes.len, false, (char *)at, &state, &save);
    return at + g_base64_encode_close(false, (char *)at, &state, &save);
}

/* GLib passes over foreign characters in silence, and drops a last group that lacks its padding. */
uint8_t *spry_json_parse_base64(uint8_t *at, SprySpan text) {
    size_t len = text.len;
    while (len && text.data[len - 1] == '=')
        len--;
    size_t padding = -len % 4;
    if (padding == 3 || text.len > len + padding)
        return NULL;
    for (size_t i = 0; i < len; i++)
        if (!g_ascii_isalnum(text.data[i]) && text.data[i] != '+' && text.data[i] != '/')
            return NULL;

    /* No encoder sets the bits of the last digit that belong to no byte. Text that only looks like base64 mostly does.
     */
    if (padding && !strchr(padding == 1 ? "AEIMQUYcgkosw048" : "AQgw", text.data[len - 1]))
        return NULL;

    int state = 0;
    unsigned save = 0;
    at += g_base64_decode_step((const char *)text.data, len, at, &state, &save);
    return at + g_base64_decode_step("==", padding, at, &state, &save);
}
