#include "server/observe/access.h"

enum {
    LONGEST_IDENTITY = 256,
    LONGEST_PLAIN = 64, /* Of spry's own text, which needs no escapes. */
    OTHER_BYTES = 512,  /* The keys, the time and the numbers. */
    ESCAPE_SIZE = 6,
    MICRO = 1000000,
};

_Static_assert((2 * SPRY_LONGEST_LOGGED_NAME + LONGEST_IDENTITY) * ESCAPE_SIZE + 4 * LONGEST_PLAIN + OTHER_BYTES
                   <= SPRY_LONGEST_LOG_LINE,
               "every line fits");

/* JSON allows these as they are, but a terminal obeys them, or some readers end a line there. */
static bool is_control(gunichar character) {
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR
           || (type == G_UNICODE_FORMAT && character <= UINT16_MAX);
}

/* Whole characters, of at most `most` bytes in all. Each byte that is not UTF-8 becomes U+FFFD. */
static char *put_text(char *at, const char *key, SpryStr text, size_t most) {
    at = stpcpy(at, key);
    if (!text.data)
        return stpcpy(at, "null");
    *at++ = '"';
    for (size_t i = 0, len; i < MIN(text.len, most); i += len) {
        const char *next = text.data + i;
        len = 1;
        if (g_ascii_isprint(*next)) {
            if (*next == '"' || *next == '\\')
                *at++ = '\\';
            *at++ = *next;
            continue;
        }
        gunichar character = *next ? g_utf8_get_char_validated(next, (gssize)(text.len - i)) : 0;
        bool is_valid = g_unichar_validate(character);
        len = is_valid ? (size_t)g_unichar_to_utf8(character, NULL) : 1;
        if (!is_valid || is_control(character))
            at += g_snprintf(at, ESCAPE_SIZE + 1, "\\u%04x", is_valid ? character : 0xfffd);
        else if (i + len <= most)
            at = mempcpy(at, next, len);
    }
    *at++ = '"';
    return at;
}

static char *put_string(char *at, const char *key, const char *text, size_t most) {
    return put_text(at, key, (SpryStr){ text, text ? strlen(text) : 0 }, most);
}

/* With zeroes in front, up to `width` digits. printf would take most of a line's time. */
static char *put_number(char *at, const char *key, int64_t number, int width) {
    at = stpcpy(at, key);
    if (number < 0)
        return stpcpy(at, "null");
    char digits[20], *end = digits + sizeof digits, *first = end;
    for (; number || end - first < width; number /= 10)
        *--first = (char)('0' + number % 10);
    return mempcpy(at, first, (size_t)(end - first));
}

/* RFC 3339, in UTC. */
static char *put_time(char *at, SpryTime time) {
    int64_t micros = g_get_real_time() - (spry_now() - time) / 1000;
    struct tm date;
    gmtime_r(&(time_t){ micros / MICRO }, &date);
    at = put_number(at, "{\"time\":\"", date.tm_year + 1900, 4);
    at = put_number(at, "-", date.tm_mon + 1, 2);
    at = put_number(at, "-", date.tm_mday, 2);
    at = put_number(at, "T", date.tm_hour, 2);
    at = put_number(at, ":", date.tm_min, 2);
    at = put_number(at, ":", date.tm_sec, 2);
    return stpcpy(put_number(at, ".", micros % MICRO, 6), "Z\"");
}

void spry_access_write(SpryLogFile *log, const SpryAccess *access) {
    char line[SPRY_LONGEST_LOG_LINE];
    char *at = put_time(line, access->read_at);
    at = put_string(at, ",\"peer\":", access->peer, LONGEST_PLAIN);
    at = put_string(at, ",\"identity\":", access->identity, LONGEST_IDENTITY);
    at = put_string(at, ",\"service\":", access->service, SPRY_LONGEST_LOGGED_NAME);
    at = put_text(at, ",\"method\":", access->method, SPRY_LONGEST_LOGGED_NAME);
    at = stpcpy(at, access->is_oneway ? ",\"oneway\":true" : ",\"oneway\":false");
    at = put_string(at, ",\"outcome\":", access->outcome, LONGEST_PLAIN);
    at = put_string(at, ",\"reason\":", access->reason, LONGEST_PLAIN);
    at = put_number(at, ",\"queue_us\":", MAX(access->queued, 0) / 1000, 1);
    at = put_number(at, ",\"handler_us\":", access->handled < 0 ? -1 : access->handled / 1000, 1);
    at = put_number(at, ",\"request_bytes\":", (int64_t)access->request_bytes, 1);
    at = put_number(at, ",\"reply_bytes\":", (int64_t)access->reply_bytes, 1);
    at = put_string(at, ",\"trace_id\":", access->trace_id, LONGEST_PLAIN);
    at = stpcpy(at, "}\n");
    spry_log_file_add(log, line, (size_t)(at - line));
}
