#include "cli/wall_time.h"

#include "cli/datetime.h"

#include <ctype.h>
#include <math.h>

#define LATEST_MS 253402214400000 /* the last day with a year of four digits */

struct phrase wall_time_iso(int64_t ms)
{
    struct phrase phrase;
    struct tm fields;
    ms = clamp64(ms, 0, LATEST_MS);
    size_t length =
        strftime(phrase.text, sizeof phrase.text, "%FT%T", gmtime_r(&(time_t){ms / 1000}, &fields));
    snprintf(phrase.text + length, sizeof phrase.text - length, ".%03dZ", (int)(ms % 1000));
    return phrase;
}

static struct tm local_fields(int64_t ms)
{
    struct tm fields;
    localtime_r(&(time_t){clamp64(ms, 0, LATEST_MS) / 1000}, &fields);
    return fields;
}

struct phrase wall_time_local(int64_t ms)
{
    struct phrase phrase;
    struct tm fields = local_fields(ms);
    strftime(phrase.text, sizeof phrase.text, "%F %T", &fields);
    return phrase;
}

struct phrase wall_time_zoned(int64_t ms)
{
    struct phrase phrase;
    struct tm fields = local_fields(ms);
    strftime(phrase.text, sizeof phrase.text, "%FT%T%z", &fields);
    return phrase;
}

/* That time of day, so many local days after the day of `ms`. */
static int64_t on_day(int64_t ms, int days, int seconds)
{
    struct tm fields;
    localtime_r(&(time_t){ms / 1000}, &fields);
    fields.tm_mday += days;
    fields.tm_hour = seconds / 3600;
    fields.tm_min = seconds / 60 % 60;
    fields.tm_sec = seconds % 60;
    fields.tm_isdst = -1;
    return mktime(&fields) * 1000;
}

static bool read_iso(const char *text, bool ends_day, int64_t *ms)
{
    struct error error;
    const char *fraction = strchr(text, '.');
    if (!isdigit((unsigned char)*text) || !strchr(text, '-') || !moment_parse_wall(text, ms, &error))
        return false;
    if (fraction && isdigit((unsigned char)fraction[1]))
        *ms += llround(1000 * strtod(fraction, NULL));
    if (ends_day && !strchr(text, ':'))
        *ms = on_day(*ms, 1, 0);
    return true;
}

bool wall_time_parse_past(const char *text, int64_t now_ms, bool ends_day, int64_t *ms, struct error *error)
{
    double seconds;
    int64_t ago_us;
    /* A number alone might be meant as a year or a date. */
    bool has_unit = *text && isalpha((unsigned char)text[strlen(text) - 1]);
    if (!strcmp(text, "now"))
        *ms = now_ms;
    else if (!strcmp(text, "today") || !strcmp(text, "yesterday"))
        *ms = on_day(now_ms, ends_day - (*text == 'y'), 0);
    else if (datetime_read_clock(text, &seconds))
        *ms = on_day(now_ms, on_day(now_ms, 0, (int)seconds) > now_ms ? -1 : 0, (int)seconds);
    else if (has_unit && units_parse_duration(text + (*text == '-'), &ago_us, error))
        *ms = now_ms - ago_us / MILLISECOND;
    else if (!read_iso(text, ends_day, ms))
        return error_set(
            error, EXIT_BAD_INPUT,
            "'%s' is not a time. Write it as 12h, yesterday, 17:30, 2027-03-01 or 2027-03-01T17:30", text);
    *ms = max64(*ms, 1);
    return true;
}
