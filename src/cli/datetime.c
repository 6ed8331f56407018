#include "cli/datetime.h"

#include "base/units.h"

#include <ctype.h>

/* Returns what follows the time of day, or NULL. */
static const char *read_clock(const char *text, struct tm *moment)
{
    moment->tm_sec = 0;
    const char *rest = strptime(text, "%H:%M", moment);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", moment);
    if (rest && (*rest == '.' || *rest == ',') && isdigit((unsigned char)rest[1]))
        rest += 1 + strspn(rest + 1, "0123456789");
    return rest;
}

static bool read_time_of_day(const char *text, time_t now, time_t *when)
{
    struct tm moment;
    const char *rest = localtime_r(&now, &moment) ? read_clock(text, &moment) : NULL;
    if (!rest || *rest)
        return false;
    for (*when = now; *when <= now; moment.tm_mday++) {
        struct tm day = moment;
        day.tm_isdst = -1;
        *when = mktime(&day);
    }
    return true;
}

static bool read_date(const char *text, time_t *when)
{
    struct tm moment = {.tm_isdst = -1}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &moment);
    if (rest && *rest && strchr("Tt ", *rest))
        rest = read_clock(rest + 1, &moment);
    bool has_zone = rest && *rest;
    if (has_zone)
        rest = strptime(rest, "%z", &zone);
    int day = moment.tm_mday;
    if (!rest || *rest)
        return false;
    *when = has_zone ? timegm(&moment) - zone.tm_gmtoff : mktime(&moment);
    return moment.tm_mday == day; /* or it was a 30 February */
}

bool moment_parse(const char *text, time_t now, int64_t *from_now_us, struct error *error)
{
    time_t when;
    if (*text == '+')
        return units_parse_duration(text + 1, from_now_us, error);
    if (!read_time_of_day(text, now, &when) && !read_date(text, &when))
        return error_set(error, EXIT_BAD_INPUT,
                         "'%s' is not a time. Write it as +90m, 17:30 or 2027-03-01T17:30", text);
    *from_now_us = (when - now) * SECOND;
    return true;
}

bool moment_parse_wall(const char *text, int64_t *wall_ms, struct error *error)
{
    time_t now = time(NULL);
    int64_t from_now_us;
    if (!moment_parse(text, now, &from_now_us, error))
        return false;
    *wall_ms = max64(now * (SECOND / MILLISECOND) + from_now_us / MILLISECOND, 1);
    return true;
}
