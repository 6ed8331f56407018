#include "gridctl/replay/timeline.h"

#include "base/units.h"
#include "cli/datetime.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define ADVICE "write the times as 2027-03-01 17:30:00"
#define HOUR_S 3600.0
#define DAY_S 86400.0
/* The days that a spreadsheet counts to 1970 and to 2100. */
#define FIRST_SHEET_DAY 25569.0
#define LAST_SHEET_DAY 73051.0
/* The seconds from 1970 to 2001 and to 2100. A larger count is in a smaller unit, or is no count. */
#define EARLIEST_SCALED_S 1e9
#define LATEST_S 4.1e9

/* The ways to read a column. The first are the values of enum date_order. */
enum { AS_CLOCK = DATE_ORDERS, AS_COUNT, AS_SHEET_DAYS, AS_DIGITS, AS_SHORT_DIGITS, WAYS };

/* In rising order of how well a way fits. */
enum fit { FIT_UNREADABLE, FIT_UNORDERED, FIT_REPEATED, FIT_SUBSECOND, FIT_GOOD };

struct outcome {
    enum fit fit;
    int way;
    size_t misfit; /* the stamp at fault */
    struct timeline timeline;
};

static bool read_number(const char *text, double *number)
{
    char spelt[32], *end;
    if (text[strspn(text, "0123456789.,")] || snprintf(spelt, sizeof spelt, "%s", text) >= (int)sizeof spelt)
        return false;
    char *decimal_comma = strchr(spelt, ',');
    if (decimal_comma)
        *decimal_comma = '.';
    *number = strtod(spelt, &end);
    return end > spelt && !*end;
}

/* As in 202703011730. The length tells the format, as strptime would also take fewer digits. */
static bool read_digits(const char *text, bool has_century, double *seconds)
{
    static const char *const formats[] = {
        [8] = "%Y%m%d", [10] = "%Y%m%d%H", [12] = "%Y%m%d%H%M", [14] = "%Y%m%d%H%M%S"};
    char whole[32];
    size_t length = (size_t)snprintf(whole, sizeof whole, "%s%s", has_century ? "" : "20", text);
    return length < COUNT_OF(formats) &&
           datetime_read_as(whole, (const char *[]){formats[length], NULL}, seconds);
}

static bool read_stamp(const char *text, int way, double *seconds)
{
    if (!read_number(text, seconds))
        return way == AS_CLOCK ? datetime_read_clock(text, seconds)
                               : way < DATE_ORDERS && datetime_read(text, (enum date_order)way, seconds);
    double number = *seconds;
    switch (way) {
    case AS_COUNT:
        while (*seconds > LATEST_S)
            *seconds /= 1000;
        return number <= LATEST_S || *seconds >= EARLIEST_SCALED_S;
    case AS_SHEET_DAYS:
        *seconds *= DAY_S;
        return number >= FIRST_SHEET_DAY && number <= LAST_SHEET_DAY;
    default:
        return way >= AS_DIGITS && read_digits(text, way == AS_DIGITS, seconds);
    }
}

bool timeline_is_stamp(const char *text)
{
    double seconds;
    for (int way = 0; way < WAYS; way++)
        if (read_stamp(text, way, &seconds))
            return true;
    return false;
}

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The mean of those near the median, so that neither missing rows nor rounded times shift it. */
static double usual_gap(const double *sorted, size_t count)
{
    double median = sorted[(count - 1) / 2], sum = 0, near = 0;
    for (size_t i = 0; i < count; i++) {
        if (fabs(sorted[i] - median) <= fabs(median) / 4) {
            sum += sorted[i];
            near++;
        }
    }
    return sum / near;
}

/* gaps[i] leads from stamp i to the next. */
static struct outcome judge_gaps(const double *gaps, size_t count)
{
    size_t backward = 0, forward = 0;
    for (size_t i = 0; i < count; i++) {
        backward += gaps[i] < 0;
        forward += gaps[i] > 0;
    }
    double sign = backward > forward ? -1 : 1, *sorted = mem_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = sign * gaps[i];
    qsort(sorted, count, sizeof *sorted, by_size);
    double spacing = usual_gap(sorted, count);
    free(sorted);
    /* A quarter of the gaps being 0 means that the times are written more coarsely than they were taken. */
    bool is_coarse = 4 * (count - backward - forward) > count;
    for (size_t i = 0; i < count; i++) {
        bool ends_summer_time = fabs(sign * gaps[i] + HOUR_S - spacing) < spacing / 2;
        if (sign * gaps[i] < 0 && !ends_summer_time)
            return (struct outcome){.fit = FIT_UNORDERED, .misfit = i + 1};
        if (gaps[i] == 0 && (is_coarse || spacing <= 0))
            return (struct outcome){.fit = FIT_REPEATED, .misfit = i + 1};
    }
    /* In whole seconds, so that it is the same with and without their fractions. */
    int64_t spacing_us = spacing < 1 ? max64(llround(spacing * SECOND), 1) : llround(spacing) * SECOND;
    return (struct outcome){.fit = spacing < 1 ? FIT_SUBSECOND : FIT_GOOD,
                            .timeline = {.spacing_us = spacing_us, .is_newest_first = sign < 0}};
}

static struct outcome try_way(const struct timestamp *stamps, size_t count, int way)
{
    double *gaps = mem_zeroed(count, sizeof *gaps), previous = 0, seconds;
    size_t taken = 0;
    for (; taken < count && read_stamp(stamps[taken].text, way, &seconds); taken++) {
        gaps[taken] = way == AS_CLOCK ? remainder(seconds - previous, DAY_S) : seconds - previous;
        previous = seconds;
    }
    struct outcome outcome = taken < count ? (struct outcome){.fit = FIT_UNREADABLE, .misfit = taken}
                                           : judge_gaps(gaps + 1, count - 1);
    outcome.way = way;
    free(gaps);
    return outcome;
}

bool timeline_read(const struct timestamp *stamps, size_t count, const char *path, struct timeline *timeline,
                   struct error *error)
{
    static const char *const faults[] = {
        [FIT_UNREADABLE] = "is not a time, or is not spelt like those before it; " ADVICE,
        [FIT_UNORDERED] = "is out of order; sort the rows by time",
        [FIT_REPEATED] = "repeats the time before it, as many rows do; give one machine's load, and " ADVICE,
    };
    struct outcome outcomes[WAYS], best = {.fit = FIT_UNREADABLE};
    for (int way = 0; way < WAYS; way++) {
        outcomes[way] = try_way(stamps, count, way);
        if (outcomes[way].fit > best.fit ||
            (outcomes[way].fit == best.fit && outcomes[way].misfit > best.misfit))
            best = outcomes[way];
    }
    if (best.fit < FIT_SUBSECOND)
        return error_set(error, EXIT_BAD_INPUT, "%s:%" PRId64 ": '%s' %s", path, stamps[best.misfit].line,
                         stamps[best.misfit].text, faults[best.fit]);
    *timeline = best.timeline;
    double first;
    timeline->has_no_unit =
        best.way == AS_COUNT && read_number(stamps[0].text, &first) && first < EARLIEST_SCALED_S;
    for (const struct outcome *other = outcomes; other < outcomes + WAYS; other++)
        if (other->fit == best.fit && (other->timeline.spacing_us != timeline->spacing_us ||
                                       other->timeline.is_newest_first != timeline->is_newest_first))
            return error_set(error, EXIT_BAD_INPUT,
                             "%s:%" PRId64 ": '%s' is ambiguous, as the rows may be %s or %s apart; " ADVICE,
                             path, stamps[1].line, stamps[1].text, units_duration(timeline->spacing_us).text,
                             units_duration(other->timeline.spacing_us).text);
    return true;
}
