#include "curves.h"

#include "cli/plain.h"
#include "job/outputs.h"

#include <math.h>

/* Frees `later`. */
static void merge(struct curve_point *point, struct curve_point later, size_t columns)
{
    point->step = later.step;
    point->rows += later.rows;
    point->follows_gap |= later.follows_gap;
    for (size_t c = 0; c < columns; c++)
        point->values[c] = (struct curve_value){.last = later.values[c].last,
                                                .low = fmin(point->values[c].low, later.values[c].low),
                                                .high = fmax(point->values[c].high, later.values[c].high)};
    free(later.values);
}

/* The first point stays apart, so that the curve begins at its first row. */
static void halve(struct curves *curves)
{
    size_t kept = 1;
    for (size_t i = 1; i < curves->points.count; i++) {
        if (i % 2)
            curves->points.at[kept++] = curves->points.at[i];
        else
            merge(&curves->points.at[kept - 1], curves->points.at[i], curves->columns);
    }
    curves->points.count = kept;
    curves->halvings += curves->halvings < 62;
}

void curves_add(struct curves *curves, const struct row *row)
{
    curves->columns = row->columns_count;
    struct curve_point point = {.step = row->step,
                                .rows = 1,
                                .follows_gap = curves->is_in_gap,
                                .values = mem_zeroed(curves->columns + 1, sizeof *point.values)};
    for (size_t c = 0; c < curves->columns; c++) {
        double value = isfinite(row->columns[c]) ? row->columns[c] : NAN;
        point.values[c] = (struct curve_value){.last = value, .low = value, .high = value};
    }
    curves->is_in_gap = false;
    if (curves->points.count > 1 && !point.follows_gap &&
        vec_last(&curves->points)->rows >> curves->halvings == 0)
        merge(vec_last(&curves->points), point, curves->columns);
    else
        vec_push(&curves->points, point);
    if (curves->points.count > CURVES_MOST_POINTS)
        halve(curves);
}

void curves_free(struct curves *curves)
{
    vec_each (point, &curves->points)
        free(point->values);
    vec_free(&curves->points);
    *curves = (struct curves){0};
}

static json_t *number_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *until_json(const struct curves *curves, const struct job *job, size_t column)
{
    struct condition until = job_until(&job->monitor);
    if (!job->monitor.has_until || (size_t)until.number != column || !curves->points.count)
        return json_null();
    double limit = until.other ? vec_last(&curves->points)->values[until.other - 1].last : until.limit;
    return json_pack("{ss so}", "sign", condition_sign(until), "limit", number_json(limit));
}

static json_t *column_json(const struct curves *curves, const struct job *job, size_t column)
{
    json_t *last = json_array(), *low = json_array(), *high = json_array();
    vec_each (point, &curves->points) {
        json_array_append_new(last, number_json(point->values[column].last));
        json_array_append_new(low, number_json(point->values[column].low));
        json_array_append_new(high, number_json(point->values[column].high));
    }
    return json_pack("{so so so so so}", "name", plain_json(job_column_name(job, column)), "last", last,
                     "low", low, "high", high, "until", until_json(curves, job, column));
}

json_t *curves_json(const struct curves *curves, const struct job *job)
{
    json_t *steps = json_array(), *gaps = json_array(), *columns = json_array();
    vec_each (point, &curves->points) {
        json_array_append_new(steps, json_integer(point->step));
        if (point->follows_gap)
            json_array_append_new(gaps, json_integer(point->step));
    }
    for (size_t c = 0; job->monitor.every && c < job_column_count(job); c++)
        json_array_append_new(columns, column_json(curves, job, c));
    return json_pack("{so so so}", "steps", steps, "gaps", gaps, "columns", columns);
}
