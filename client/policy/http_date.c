#include "client/policy/http_date.h"

static int month_of(const char *word) {
    static const char names[][4] = {
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(word, names[i]) == 0)
            return (int)i + 1;
    return 0;
}

/* strptime would read the names in the program's locale. The forms differ in where the year stands:
 * "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT" and "Sun Nov  6 08:49:37 1994". */
static bool parse(const char *date, int64_t *unix_time) {
    g_auto(GStrv) words = g_strsplit_set(date, " \t,-:", 16);
    int numbers[5], month = 0;
    size_t count = 0;
    bool year_is_last = false;
    for (char **word = words; *word && count < G_N_ELEMENTS(numbers); word++) {
        guint64 number;
        if (g_ascii_string_to_unsigned(*word, 10, 0, 9999, &number, NULL)) {
            numbers[count++] = (int)number;
        } else if (!month) {
            month = month_of(*word);
            year_is_last = count == 0;
        }
    }
    if (count < G_N_ELEMENTS(numbers))
        return false;
    const int *clock = &numbers[year_is_last ? 1 : 2];
    int year = numbers[year_is_last ? 4 : 1];
    year += year < 70 ? 2000 : year < 100 ? 1900 : 0;
    g_autoptr(GDateTime) moment = g_date_time_new_utc(year, month, numbers[0], clock[0], clock[1], clock[2]);
    if (moment)
        *unix_time = g_date_time_to_unix(moment);
    return moment != NULL;
}

bool spry_http_seconds_until(const char *date, SpryHeaders response, int64_t unix_now, int64_t *seconds) {
    int64_t then;
    if (!parse(date, &then))
        return false;
    SpryStr stated = spry_headers_get(response, "Date");
    g_autofree char *servers_now = g_strndup(stated.data, stated.len);
    if (servers_now)
        parse(servers_now, &unix_now);
    *seconds = then - unix_now;
    return true;
}
