/* A monitor's rows in bounded memory. Neighbouring rows are merged into points that keep their extremes, so
 * no spike is lost. */
#pragma once

#include "job/job.h"
#include "proto/record.h"

#include <jansson.h>

enum { CURVES_MOST_POINTS = 400 };

struct curve_value {
    double last, low, high;
};

struct curve_point {
    int64_t step, rows; /* the step is that of its last row */
    bool follows_gap;
    struct curve_value *values; /* one for each column */
};

/* Starts zeroed. */
struct curves {
    VEC(struct curve_point) points;
    int halvings; /* a full point has 2 to this power of rows */
    size_t columns;
    bool is_in_gap; /* set this if rows are missing before the next */
};

void curves_add(struct curves *curves, const struct row *row);
void curves_free(struct curves *curves);
/* {steps, gaps, columns: [{name, last, low, high, until}]}. What is not finite is null. */
json_t *curves_json(const struct curves *curves, const struct job *job);
