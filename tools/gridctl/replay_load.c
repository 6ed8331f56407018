#include "replay.h"

#include "base/units.h"
#include "client/console.h"
#include "client/describe.h"
#include "client/moment.h"
#include "sched/ensemble.h"

#include <inttypes.h>
#include <math.h>

enum { NAMED_ROWS = 5, STAMP_BYTES = 64 };
#define LARGEST_VALUE 1e30
#define PADDING " \t\r\n\""

struct series {
    const char *path;
    int64_t lines, dropped;
    int64_t first_us;
    struct ensemble ensemble;
    double error;
};

/* Seconds since 1970, or a date and a time. */
static bool read_stamp(const char *line, int64_t *us)
{
    char stamp[STAMP_BYTES], *end;
    line += strspn(line, PADDING);
    snprintf(stamp, sizeof stamp, "%.*s", (int)strcspn(line, ",\""), line);
    long long count = strtoll(stamp, &end, 10);
    struct error ignored;
    *us = clamp64(count, 0, NEVER / 2 / SECOND) * SECOND;
    return !*end || moment_parse(stamp, 0, us, &ignored);
}

/* The first two rows tell how many samples make an hour and a day. */
static void learn_spacing(struct series *series, const char *line)
{
    int64_t us;
    if (!read_stamp(line, &us))
        return;
    if (!series->ensemble.count) {
        series->first_us = us;
    } else if (us > series->first_us) {
        series->ensemble.samples_an_hour = HOUR / (us - series->first_us);
        series->ensemble.samples_a_day = DAY / (us - series->first_us);
    }
}

static bool read_value(const char *line, double *value)
{
    const char *text = strchr(line, ',');
    if (!text)
        return false;
    text += 1 + strspn(text + 1, PADDING);
    char *end;
    *value = strtod(text, &end);
    const char *next = end + strspn(end, PADDING);
    return end > text && (!*next || *next == ',') && fabs(*value) < LARGEST_VALUE;
}

static void take_line(void *context, const char *line)
{
    struct series *series = context;
    series->lines++;
    double value;
    if (!read_value(line, &value)) {
        bool is_heading_or_blank = series->lines == 1 || !line[strspn(line, PADDING)];
        if (!is_heading_or_blank && ++series->dropped <= NAMED_ROWS)
            console_say("%s:%" PRId64 ": dropped: it is not timestamp,value", series->path, series->lines);
        return;
    }
    if (series->ensemble.count < 2)
        learn_spacing(series, line);
    if (series->ensemble.count)
        series->error += fabs(ensemble_predict(&series->ensemble) - value);
    ensemble_add(&series->ensemble, value);
}

bool replay_load(const struct replay_options *options, struct error *error)
{
    if (options->policy || options->fairshare || options->cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "--policy, --fairshare and --cores are not for a load series");
    struct series series = {options->path};
    if (!replay_read_lines(options->path, take_line, &series, error))
        return false;
    const struct ensemble *ensemble = &series.ensemble;
    if (ensemble->count < 2)
        return error_set(error, EXIT_BAD_INPUT, "%s needs at least two rows of timestamp,value",
                         options->path);
    double forecasts = (double)(ensemble->count - 1);
    if (options->json) {
        describe_print(json_pack("{sI sI sf}", "samples", (json_int_t)ensemble->count, "dropped",
                                 (json_int_t)series.dropped, "mae", series.error / forecasts));
        return true;
    }
    printf("%" PRId64 " samples; %" PRId64 " rows dropped\n\n%-22s %s\n%-22s %10.3f\n", ensemble->count,
           series.dropped, "FORECASTER", "MEAN ERROR", "the grid's", series.error / forecasts);
    for (size_t i = 0; i < ENSEMBLE_MEMBERS; i++)
        printf("%-22s %10.3f\n", ensemble_member_name(i), ensemble->error[i] / forecasts);
    return true;
}
