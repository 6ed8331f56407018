#include "cli/datetime.h"

#include "base/units.h"

#include <ctype.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
enum { EARLIEST_YEAR = 1970, LATEST_YEAR = 2200, TM_FIRST_YEAR = 1900 };

/* Each list ends with NULL. */
static const char *const PLAIN_DATES[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d",   "%d.%m.%Y",  "%d.%m.%y",     "%d %b %Y", "%d. %b %Y",
    "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%b %d %Y", "%b %d, %Y", "%Y年%m月%d日", NULL,
};
static const char *const ORDERED_DATES[DATE_ORDERS][5] = {
    [DATE_DAY_FIRST] = {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"},
    [DATE_MONTH_FIRST] = {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"},
    [DATE_YEAR_FIRST] = {"%y/%m/%d", "%y-%m-%d"},
};
static const char *const CLOCKS[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
/* As `date -u` prints them, and as file names hold them. */
static const char *const WHOLE_STAMPS[] = {"%b %d %T %Y", "%b %d %T UTC %Y", "%Y%m%dT%H%M%S",
                                           "%Y%m%dT%H%M%SZ", NULL};

struct reading {
    struct tm fields;
    double fraction; /* of a second */
    bool has_zone;
};

/* Returns what follows the time of day, or NULL. */
static const char *read_clock(const char *text, struct reading *reading)
{
    for (const char *const *format = CLOCKS; *format; format++) {
        struct tm fields = reading->fields;
        fields.tm_sec = 0;
        const char *rest = strptime(text, *format, &fields);
        if (!rest)
            continue;
        reading->fields = fields;
        if ((*rest == '.' || *rest == ',') && isdigit((unsigned char)rest[1]))
            for (double weight = 0.1; isdigit((unsigned char)*++rest); weight /= 10)
                reading->fraction += weight * (*rest - '0');
        return rest;
    }
    return NULL;
}

/* A date in this format, then perhaps a time of day, then perhaps an offset from UTC. */
static bool read_date(const char *text, const char *format, struct reading *reading)
{
    *reading = (struct reading){.fields = {.tm_isdst = -1}};
    const char *rest = strptime(text, format, &reading->fields);
    size_t gap = rest ? strspn(rest, "Tt ,:_") : 0;
    if (gap)
        rest = read_clock(rest + gap, reading);
    reading->has_zone = rest && *rest;
    if (reading->has_zone)
        rest = strptime(rest, "%z", &reading->fields);
    struct tm normal = reading->fields;
    timegm(&normal);
    return rest && !*rest && normal.tm_mday == reading->fields.tm_mday; /* or it was a 30 February */
}

static time_t as_utc(struct tm fields)
{
    long offset = fields.tm_gmtoff;
    return timegm(&fields) - offset;
}

static bool read_next_clock(const char *text, time_t now, time_t *when)
{
    struct reading reading = {0};
    const char *rest = localtime_r(&now, &reading.fields) ? read_clock(text, &reading) : NULL;
    if (!rest || *rest)
        return false;
    for (*when = now; *when <= now; reading.fields.tm_mday++) {
        struct tm day = reading.fields;
        day.tm_isdst = -1;
        *when = mktime(&day);
    }
    return true;
}

bool moment_parse(const char *text, time_t now, int64_t *from_now_us, struct error *error)
{
    time_t when;
    struct reading reading;
    if (*text == '+')
        return units_parse_duration(text + 1, from_now_us, error);
    if (read_date(text, "%Y-%m-%d", &reading))
        when = reading.has_zone ? as_utc(reading.fields) : mktime(&reading.fields);
    else if (!read_next_clock(text, now, &when))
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

bool datetime_read_as(const char *text, const char *const *formats, double *seconds)
{
    struct reading reading;
    for (; *formats; formats++) {
        bool is_read = read_date(text, *formats, &reading);
        int year = TM_FIRST_YEAR + reading.fields.tm_year;
        if (is_read && year >= EARLIEST_YEAR && year <= LATEST_YEAR) {
            *seconds = (double)as_utc(reading.fields) + reading.fraction;
            return true;
        }
    }
    return false;
}

bool datetime_read(const char *text, enum date_order order, double *seconds)
{
    const char *after_weekday = strptime(text, "%a", &(struct tm){0});
    char *bare = mem_text(after_weekday ? after_weekday + strspn(after_weekday, ", ") : text);
    char *zone = strrchr(bare, ' ');
    if (zone && strlen(zone + 1) > strlen("PM") && !zone[1 + strspn(zone + 1, CAPITALS)])
        *zone = '\0';
    bool ok = datetime_read_as(bare, PLAIN_DATES, seconds) ||
              datetime_read_as(bare, ORDERED_DATES[order], seconds) ||
              datetime_read_as(bare, WHOLE_STAMPS, seconds);
    free(bare);
    return ok;
}

bool datetime_read_clock(const char *text, double *seconds)
{
    struct reading reading = {.fields = {.tm_year = EARLIEST_YEAR - TM_FIRST_YEAR, .tm_mday = 1}};
    const char *rest = read_clock(text, &reading);
    *seconds = (double)as_utc(reading.fields) + reading.fraction;
    return rest && !*rest;
}
