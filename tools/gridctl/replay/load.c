#include "gridctl/replay/replay.h"

#include "base/units.h"
#include "cli/console.h"
#include "cli/datetime.h"
#include "cli/describe.h"
#include "predict/ensemble.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { NAMED_ROWS = 5, MOST_COLUMNS = 64 };
#define LARGEST_VALUE 1e30
#define PADDING " \""

struct series {
    const char *path;
    int64_t lines, dropped;
    size_t stamp_column, value_column;
    size_t columns; /* of the heading; 0 without one */
    int64_t first_us;
    struct ensemble ensemble;
    double error;
};

struct cells {
    char *at[MOST_COLUMNS];
    size_t count; /* up to the last that is not empty */
};

static char *trim(char *text)
{
    text += strspn(text, PADDING);
    for (size_t length = strlen(text); length && strchr(PADDING, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* Spreadsheets also separate cells by semicolons or tabs. The cells point into the line. */
static struct cells split(char *line)
{
    const char *separator = strchr(line, ';') ? ";" : strchr(line, '\t') ? "\t" : ",";
    struct cells cells = {0};
    for (size_t i = 0; line && i < MOST_COLUMNS; i++) {
        cells.at[i] = trim(strsep(&line, separator));
        cells.count = *cells.at[i] ? i + 1 : cells.count;
    }
    return cells;
}

/* Returns `otherwise` if no cell has that name. */
static size_t find_column(const struct cells *cells, const char *name, size_t otherwise)
{
    for (size_t i = 0; i < cells->count; i++)
        if (strcasecmp(cells->at[i], name) == 0)
            return i;
    return otherwise;
}

static void take_heading(struct series *series, const struct cells *cells)
{
    series->columns = cells->count;
    series->value_column = find_column(cells, "value", 1);
    series->stamp_column = find_column(cells, "timestamp", series->value_column ? 0 : 1);
}

/* Seconds since 1970, or a date and a time. */
static bool read_stamp(const char *stamp, int64_t *us)
{
    char *end;
    long long count = strtoll(stamp, &end, 10);
    struct error ignored;
    *us = clamp64(count, 0, NEVER / 2 / SECOND) * SECOND;
    return !*end || moment_parse(stamp, 0, us, &ignored);
}

/* The first two rows tell how many samples make an hour and a day. */
static void learn_spacing(struct series *series, const char *stamp)
{
    int64_t us;
    if (!read_stamp(stamp, &us))
        return;
    if (!series->ensemble.count) {
        series->first_us = us;
    } else if (us > series->first_us) {
        series->ensemble.samples_an_hour = HOUR / (us - series->first_us);
        series->ensemble.samples_a_day = DAY / (us - series->first_us);
    }
}

/* Returns what is wrong with the row, or NULL. Any spelling of a time will do, since only the spacing is
 * used. */
static const char *read_sample(const struct series *series, const struct cells *cells, double *value)
{
    if (series->stamp_column >= cells->count || series->value_column >= cells->count)
        return "it is not timestamp,value";
    if (!strpbrk(cells->at[series->stamp_column], "0123456789"))
        return "its timestamp is no time";
    if (series->columns && cells->count > series->columns)
        return "it has more cells than the heading";
    char *text = cells->at[series->value_column], *decimal_comma = strchr(text, ','), *end;
    if (decimal_comma)
        *decimal_comma = '.';
    *value = strtod(text, &end);
    return end > text && !*end && fabs(*value) < LARGEST_VALUE ? NULL : "its value is no number";
}

static void take_row(struct series *series, const struct cells *cells)
{
    double value = 0;
    const char *fault = read_sample(series, cells, &value);
    bool is_heading = !series->ensemble.count && find_column(cells, "value", SIZE_MAX) != SIZE_MAX;
    if (is_heading) {
        take_heading(series, cells);
    } else if (fault) {
        /* The first line may be a heading with other names. */
        if (series->lines > 1 && ++series->dropped <= NAMED_ROWS)
            console_say("%s:%" PRId64 ": dropped: %s", series->path, series->lines, fault);
    } else {
        if (series->ensemble.count < 2)
            learn_spacing(series, cells->at[series->stamp_column]);
        if (series->ensemble.count)
            series->error += fabs(ensemble_predict(&series->ensemble) - value);
        ensemble_add(&series->ensemble, value);
    }
}

static void take_line(void *context, const char *line)
{
    struct series *series = context;
    char *copy = mem_text(line);
    struct cells cells = split(copy);
    series->lines++;
    if (cells.count)
        take_row(series, &cells);
    free(copy);
}

bool replay_load(const struct replay_options *options, struct error *error)
{
    if (options->policy || options->fairshare || options->cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "--policy, --fairshare and --cores are not for a load series");
    struct series series = {.path = options->path, .value_column = 1};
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
