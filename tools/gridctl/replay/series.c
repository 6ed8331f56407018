#include "gridctl/replay/series.h"

#include "cli/csv_rows.h"
#include "gridctl/replay/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define SEPARATORS ",;\t|"
#define LARGEST_VALUE 1e30
#define NO_COLUMN SIZE_MAX
enum { SAMPLED_ROWS = 100 }; /* enough to get past any title */

struct columns {
    size_t stamp, value;
    size_t clock; /* the time of day, if it is apart from the date */
    size_t count; /* of the heading; 0 without one */
};

struct reader {
    struct series *series;
    struct columns columns;
    size_t most_samples;
    VEC(struct timestamp) stamps;
    int64_t point_line, comma_line; /* a value with that decimal mark */
    int64_t other_separator_line;
    struct pool pool;
};

static size_t find_column(const struct csv_row *row, const char *name)
{
    for (size_t i = 0; i < row->count; i++)
        if (strcasecmp(row->cells[i], name) == 0)
            return i;
    return NO_COLUMN;
}

/* A heading with other names still tells how many cells a row has. */
static struct columns read_heading(const struct csv_row *row)
{
    size_t date = find_column(row, "date"), time = find_column(row, "time");
    struct columns columns = {.stamp = find_column(row, "timestamp"),
                              .value = find_column(row, "value"),
                              .clock = NO_COLUMN,
                              .count = row->count};
    if (columns.stamp == NO_COLUMN)
        columns.stamp = find_column(row, "datetime");
    if (columns.stamp == NO_COLUMN) {
        columns.stamp = date != NO_COLUMN ? date : time;
        columns.clock = date != NO_COLUMN ? time : NO_COLUMN;
    }
    if (columns.stamp == NO_COLUMN)
        columns.stamp = columns.value ? 0 : 1;
    if (columns.value == NO_COLUMN) {
        size_t last =
            columns.clock != NO_COLUMN && columns.clock > columns.stamp ? columns.clock : columns.stamp;
        columns.value = last + 1 < row->count ? last + 1 : columns.stamp - 1;
    }
    return columns;
}

static bool read_value(const char *text, double *value)
{
    char *spelt = mem_text(text), *decimal_comma = strchr(spelt, ','), *end;
    if (decimal_comma)
        *decimal_comma = '.';
    *value = strtod(spelt, &end);
    bool ok = end > spelt && !end[strspn(end, " %")] && fabs(*value) < LARGEST_VALUE;
    free(spelt);
    return ok;
}

/* Returns what is wrong with the row, or NULL. */
static const char *read_sample(const struct columns *columns, const struct csv_row *row, double *value)
{
    if (columns->stamp >= row->count || columns->value >= row->count ||
        (columns->clock != NO_COLUMN && columns->clock >= row->count))
        return "it is not timestamp,value";
    if (!strpbrk(row->cells[columns->stamp], "0123456789"))
        return "its timestamp is no time";
    if (columns->count && row->count > columns->count)
        return "it has more cells than the heading";
    return read_value(row->cells[columns->value], value) ? NULL : "its value is no number";
}

static void add_sample(struct reader *reader, const struct csv_row *row, double value)
{
    const struct columns *columns = &reader->columns;
    const char *stamp = row->cells[columns->stamp], *spelt = row->cells[columns->value];
    stamp = columns->clock == NO_COLUMN
                ? pool_text(&reader->pool, stamp)
                : pool_format(&reader->pool, "%s %s", stamp, row->cells[columns->clock]);
    vec_push(&reader->stamps, (struct timestamp){.text = stamp, .line = row->line});
    vec_push(&reader->series->values, value);
    if (!reader->point_line && strchr(spelt, '.'))
        reader->point_line = row->line;
    if (!reader->comma_line && strchr(spelt, ','))
        reader->comma_line = row->line;
}

static bool names_columns(const struct csv_row *row)
{
    static const char *const names[] = {"value", "timestamp", "datetime", "date", "time"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (find_column(row, names[i]) != NO_COLUMN)
            return true;
    return false;
}

static bool has_number(const struct csv_row *row)
{
    double value;
    for (size_t i = 0; i < row->count; i++)
        if (read_value(row->cells[i], &value))
            return true;
    return false;
}

static bool has_time(const struct columns *columns, const struct csv_row *row)
{
    return columns->stamp < row->count && timeline_is_stamp(row->cells[columns->stamp]);
}

/* Whether a row that was not split is a time, then another separator. */
static bool has_other_separator(const struct csv_row *row)
{
    char *cell = mem_text(row->count == 1 ? row->cells[0] : ""), *separator = strpbrk(cell, SEPARATORS);
    if (separator)
        *separator = '\0';
    bool has = separator && timeline_is_stamp(cell);
    free(cell);
    return has;
}

static bool take_row(void *context, const struct csv_row *row)
{
    struct reader *reader = context;
    struct series *series = reader->series;
    double value = 0;
    const char *fault = read_sample(&reader->columns, row, &value);
    if (fault && !reader->other_separator_line && has_other_separator(row))
        reader->other_separator_line = row->line;
    if (!fault) {
        add_sample(reader, row, value);
    } else if (!reader->stamps.count && !has_time(&reader->columns, row)) {
        /* Above the samples are titles, the heading, and perhaps a row of units. */
        if (row->count > 1 && !has_number(row) && (!reader->columns.count || names_columns(row)))
            reader->columns = read_heading(row);
    } else if (series->dropped++ < SERIES_NAMED_ROWS) {
        series->first_dropped[series->dropped - 1] = (struct series_dropped){.line = row->line, .why = fault};
    }
    return reader->stamps.count < reader->most_samples;
}

static struct reader reader_start(struct series *series, size_t most_samples)
{
    return (struct reader){.series = series,
                           .columns = {.stamp = 0, .value = 1, .clock = NO_COLUMN},
                           .most_samples = most_samples};
}

static void reader_free(struct reader *reader)
{
    vec_free(&reader->stamps);
    pool_free(&reader->pool);
}

/* The one with which the file opens with the most samples. A sample with a true time counts for more, since
 * "8:00;1,5" also splits at its comma. */
static char choose_separator(const char *text)
{
    char best = *SEPARATORS;
    size_t best_score = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        struct series series = {0};
        struct reader reader = reader_start(&series, SAMPLED_ROWS);
        csv_rows_read(text, *separator, take_row, &reader);
        size_t score = reader.stamps.count;
        vec_each (stamp, &reader.stamps)
            score += timeline_is_stamp(stamp->text) ? SAMPLED_ROWS : 0;
        if (score > best_score) {
            best = *separator;
            best_score = score;
        }
        reader_free(&reader);
        series_free(&series);
    }
    return best;
}

static bool read_rows(struct reader *reader, const char *text, const char *path, struct error *error)
{
    int64_t misquoted = csv_rows_read(text, choose_separator(text), take_row, reader);
    if (misquoted)
        return error_set(error, EXIT_BAD_INPUT,
                         "%s:%" PRId64 ": a quote is out of place or is not closed; mend or remove it", path,
                         misquoted);
    if (reader->other_separator_line)
        return error_set(error, EXIT_BAD_INPUT,
                         "%s:%" PRId64
                         ": this row has another separator than the others; use one for the whole file",
                         path, reader->other_separator_line);
    if (reader->point_line && reader->comma_line)
        return error_set(error, EXIT_BAD_INPUT,
                         "%s:%" PRId64 ": the value has a comma, and the one in line %" PRId64
                         " has a point; use one decimal mark, and no mark for thousands",
                         path, reader->comma_line, reader->point_line);
    return reader->stamps.count >= 2 || error_set(error, EXIT_BAD_INPUT,
                                                  "%s needs at least two rows of timestamp,value; with more "
                                                  "columns, name them timestamp (or date and time) and value",
                                                  path);
}

bool series_read(const char *text, const char *path, struct series *series, struct error *error)
{
    struct reader reader = reader_start(series, SIZE_MAX);
    struct timeline timeline = {0};
    bool ok = read_rows(&reader, text, path, error) &&
              timeline_read(reader.stamps.at, reader.stamps.count, path, &timeline, error);
    reader_free(&reader);
    series->spacing_us = timeline.spacing_us;
    series->has_no_unit = timeline.has_no_unit;
    double *values = series->values.at;
    for (size_t i = 0, count = series->values.count; timeline.is_newest_first && i < count / 2; i++) {
        double newer = values[i];
        values[i] = values[count - 1 - i];
        values[count - 1 - i] = newer;
    }
    return ok;
}

void series_free(struct series *series)
{
    vec_free(&series->values);
}
