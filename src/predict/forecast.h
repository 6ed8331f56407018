/* When a job will end: a regression on its recent progress, with a 90% interval from the spread of its
 * batches and from how much its capacity has varied. docs/forecast.md has the method and its record. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FORECAST_BATCHES = 24 };

/* A stretch of progress. Work is capacity times seconds, so batches stay comparable as nodes come and go. */
struct forecast_batch {
    double steps, work, seconds;
};

struct forecast_fit {
    int batches;     /* 0 when there is no fit */
    double steps;    /* in those batches */
    double capacity; /* their mean */
    double pace;     /* work a step */
    double variance; /* of one step's work, over pace squared, as it adds up over many steps */
};

/* Starts zeroed and owns no memory. The members are private. */
struct forecast {
    int64_t observed_us, advanced_us, step;
    double gap_s; /* between the last two advances */
    enum { FORECAST_BROKEN, FORECAST_ALIGNING, FORECAST_MEASURING } phase;

    struct forecast_batch open, batches[FORECAST_BATCHES];
    int count;
    double batch_s;
    struct forecast_fit stand_in; /* from before a large change of capacity */
    struct forecast_drift {
        double sum;
        int since; /* the batch at which the sum left zero */
    } drift[2];    /* slower, faster */

    double level, level_samples; /* the mean capacity since it last changed */
    double level_shift[2];       /* the evidence of a rise, of a fall */
    struct {
        double seconds, mean, squares;
    } churn; /* running moments of the level's logarithm */
};

/* An expected leave or, with a share below 0, a return. Shares are of today's capacity, so they add up. */
struct capacity_change {
    int64_t at_us;
    double share_lost;
};

/* Seconds from now. */
struct eta {
    double seconds, low, high;
};

/* Call it a few times a second while the job runs, whether or not `step` has moved. `capacity` is the
 * summed weight of the nodes at work. A step or a clock that goes back, or no capacity, is a break. */
void forecast_observe(struct forecast *forecast, int64_t now_us, int64_t step, double capacity);
/* After a pause or a rollback: the time until progress resumes is not counted. What was learnt is kept. */
void forecast_break(struct forecast *forecast);
/* Steps a second at today's capacity; 0 until the first batch is in. */
double forecast_rate(const struct forecast *forecast);
/* `announced` may be in any order. False while there are too few batches, or when the announced leaves
 * may take all capacity before the end. */
bool forecast_predict(const struct forecast *forecast, int64_t now_us, int64_t steps_left,
                      const struct capacity_change *announced, size_t count, struct eta *out);
