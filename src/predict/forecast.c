#include "predict/forecast.h"

#include "base/units.h"

#include <math.h>

enum {
    LEAST_BATCHES = 3,     /* for an interval */
    SETTLED_BATCHES = 6,   /* to replace the stand-in */
    BASELINE_BATCHES = 10, /* to judge later batches by */
};

static const double SHORTEST_BATCH_S = 0.5;
static const double LONGEST_FRESH_BATCH_S = 30; /* bounds how long a stand-in goes unchecked */

/* Cumulative sums of the logarithm of capacity: noise of several percent stays under the limit for
 * days, a change of 10% passes it in seconds, and a halving at once. */
static const double LEVEL_SLACK = 0.04, LEVEL_LIMIT = 0.3;
/* Past this logarithm of a ratio, speed is no longer trusted to follow capacity... */
static const double LARGE_CHANGE = 0.3;
/* ...and this share of the change is taken as the stand-in's deviation. */
static const double SCALING_DOUBT = 0.2;

/* Cumulative sums of standardised batch errors. The clip keeps one stall from passing for a new pace. */
static const double DRIFT_SLACK = 0.75, DRIFT_LIMIT = 5, DRIFT_CLIP = 2.25;
static const double LEAST_BATCH_DEVIATION = 0.005;

/* A slope fitted to cumulative sums has this much more variance than their mean step. */
static const double SLOPE_VARIANCE = 1.2;
static const double MOST_CORRELATION = 0.7;
/* Capacity does not wander for ever: machines that left come back. */
static const double MOST_CHURN_GROWTH = 3, MOST_CHURN_DEVIATION = 0.16;
static const double NORMAL_95 = 1.6449;

static double seconds_between(int64_t from_us, int64_t to_us)
{
    return (double)(to_us - from_us) / (double)SECOND;
}

/* Student's 95th percentile by its Cornish-Fisher series: within 2% from two degrees of freedom on. */
static double student_95(int freedom)
{
    double inverse = 1.0 / freedom;
    return NORMAL_95 + inverse * (1.5238 + inverse * (1.4202 + inverse * 0.9830));
}

static void add_batch(struct forecast_batch *into, const struct forecast_batch *batch)
{
    into->steps += batch->steps;
    into->work += batch->work;
    into->seconds += batch->seconds;
}

/* From the batches' durations: the regression's residuals share their errors, and would give an interval
 * far too narrow. Short batches share some too, which their autocorrelation makes up for. */
static double step_variance(const struct forecast_batch *batches, int count, double mean_pace)
{
    double squares = 0, products = 0, previous = 0;
    for (int i = 0; i < count; i++) {
        double error = (batches[i].work / mean_pace - batches[i].steps) / sqrt(batches[i].steps);
        squares += error * error;
        products += error * previous;
        previous = error;
    }
    if (count < 2 || squares == 0)
        return 0;
    double correlation = products / squares;
    correlation += (1 + 3 * correlation) / count; /* a short series understates it by this much */
    correlation = fmax(0, fmin(correlation, MOST_CORRELATION));
    return squares / (count - 1) * (1 + correlation) / (1 - correlation);
}

/* Least squares of cumulative work on cumulative steps, through the batches' ends and the origin. */
static struct forecast_fit fit_batches(const struct forecast_batch *batches, int count)
{
    if (count == 0)
        return (struct forecast_fit){0};
    struct forecast_batch total = {0};
    double x = 0, y = 0, xx = 0, xy = 0;
    for (int i = 0; i < count; i++) {
        add_batch(&total, &batches[i]);
        x += total.steps;
        y += total.work;
        xx += total.steps * total.steps;
        xy += total.steps * total.work;
    }
    struct forecast_fit fit = {
        .batches = count,
        .steps = total.steps,
        .capacity = total.work / total.seconds,
        .pace = (xy - x * y / (count + 1)) / (xx - x * x / (count + 1)),
    };
    fit.variance = step_variance(batches, count, total.work / total.steps);
    return fit;
}

static struct forecast_fit current_fit(const struct forecast *forecast)
{
    return forecast->stand_in.batches ? forecast->stand_in : fit_batches(forecast->batches, forecast->count);
}

static void drop_batches_before(struct forecast *forecast, int first)
{
    forecast->count -= first;
    memmove(forecast->batches, forecast->batches + first, forecast->count * sizeof *forecast->batches);
    memset(forecast->drift, 0, sizeof forecast->drift);
}

/* Halves the count and doubles the length, so that a fixed number of batches spans a run of any length. */
static void pair_batches(struct forecast *forecast)
{
    forecast->count /= 2;
    for (ptrdiff_t i = 0; i < forecast->count; i++) {
        forecast->batches[i] = forecast->batches[2 * i];
        add_batch(&forecast->batches[i], &forecast->batches[2 * i + 1]);
    }
    forecast->batch_s *= 2;
    for (int side = 0; side < 2; side++)
        forecast->drift[side].since /= 2;
}

/* How many deviations slower `batch` is than the fit expects. */
static double standard_error(const struct forecast_fit *fit, const struct forecast_batch *batch)
{
    double deviation = sqrt(fit->variance * (1 / batch->steps + SLOPE_VARIANCE / fit->steps));
    double error = batch->work / (batch->steps * fit->pace) - 1;
    return error / fmax(deviation, LEAST_BATCH_DEVIATION);
}

/* Starts the fit again from where errors of one sign began to pile up. */
static void follow_drift(struct forecast *forecast)
{
    int newest = forecast->count - 1;
    for (int side = 0; side < 2; side++) {
        struct forecast_drift *drift = &forecast->drift[side];
        if (drift->sum == 0)
            drift->since = newest;
        if (drift->since < BASELINE_BATCHES) {
            drift->sum = 0;
            continue;
        }
        struct forecast_fit before = fit_batches(forecast->batches, drift->since);
        double error = standard_error(&before, &forecast->batches[newest]);
        drift->sum = fmax(0, drift->sum + fmin(side ? -error : error, DRIFT_CLIP) - DRIFT_SLACK);
        if (drift->sum > DRIFT_LIMIT) {
            /* The first of those batches holds some of each pace. */
            drop_batches_before(forecast, (int)min64(drift->since + 1, forecast->count - LEAST_BATCHES));
            return;
        }
    }
}

static void close_batch(struct forecast *forecast)
{
    forecast->batches[forecast->count++] = forecast->open;
    forecast->open = (struct forecast_batch){0};
    if (forecast->count >= SETTLED_BATCHES)
        forecast->stand_in = (struct forecast_fit){0};
    follow_drift(forecast);
    if (forecast->count == FORECAST_BATCHES)
        pair_batches(forecast);
}

static void start_afresh_if_far(struct forecast *forecast, double capacity)
{
    struct forecast_fit fit = fit_batches(forecast->batches, forecast->count);
    if (fit.batches && fabs(log(capacity / fit.capacity)) < LARGE_CHANGE)
        return;
    if (!forecast->stand_in.batches && fit.batches >= LEAST_BATCHES)
        forecast->stand_in = fit;
    drop_batches_before(forecast, forecast->count);
    forecast->batch_s = fmin(forecast->batch_s / 4, LONGEST_FRESH_BATCH_S);
    forecast_break(forecast);
}

static void follow_capacity(struct forecast *forecast, double capacity)
{
    double *shift = forecast->level_shift;
    double change = forecast->level_samples ? log(capacity / forecast->level) : 0;
    shift[0] = fmax(0, shift[0] + change - LEVEL_SLACK);
    shift[1] = fmax(0, shift[1] - change - LEVEL_SLACK);
    if (fmax(shift[0], shift[1]) > LEVEL_LIMIT) {
        start_afresh_if_far(forecast, capacity);
        shift[0] = shift[1] = forecast->level_samples = 0;
    }
    forecast->level_samples++;
    forecast->level += (capacity - forecast->level) / forecast->level_samples;
}

static void record_churn(struct forecast *forecast, double seconds)
{
    /* At a job's start, weights move because they are being measured for the first time. */
    if (forecast->count < LEAST_BATCHES && forecast->churn.seconds == 0)
        return;
    double level = log(forecast->level), surprise = level - forecast->churn.mean;
    forecast->churn.seconds += seconds;
    forecast->churn.mean += surprise * (seconds / forecast->churn.seconds);
    forecast->churn.squares += seconds * surprise * (level - forecast->churn.mean);
}

void forecast_break(struct forecast *forecast)
{
    forecast->phase = FORECAST_BROKEN;
    forecast->open = (struct forecast_batch){0};
    forecast->gap_s = 0;
}

void forecast_observe(struct forecast *forecast, int64_t now_us, int64_t step, double capacity)
{
    bool at_work = isfinite(capacity) && capacity > 0;
    if (!at_work || step < forecast->step || now_us < forecast->observed_us)
        forecast_break(forecast);
    if (!at_work || (forecast->phase != FORECAST_BROKEN && now_us == forecast->observed_us))
        return;
    follow_capacity(forecast, capacity);
    forecast->batch_s = fmax(forecast->batch_s, SHORTEST_BATCH_S);

    /* Batches begin and end when the step moves: a frame may take far longer than a batch. */
    bool advanced = step > forecast->step;
    if (forecast->phase == FORECAST_MEASURING) {
        double seconds = seconds_between(forecast->observed_us, now_us);
        add_batch(&forecast->open, &(struct forecast_batch){.steps = (double)(step - forecast->step),
                                                            .work = capacity * seconds,
                                                            .seconds = seconds});
        record_churn(forecast, seconds);
        if (advanced)
            forecast->gap_s = seconds_between(forecast->advanced_us, now_us);
        if (advanced && forecast->open.seconds >= forecast->batch_s)
            close_batch(forecast);
    } else if (forecast->phase == FORECAST_BROKEN) {
        forecast->phase = FORECAST_ALIGNING;
    } else if (advanced) {
        forecast->phase = FORECAST_MEASURING;
    }
    if (advanced)
        forecast->advanced_us = now_us;
    forecast->observed_us = now_us;
    forecast->step = step;
}

double forecast_rate(const struct forecast *forecast)
{
    struct forecast_fit fit = current_fit(forecast);
    return fit.batches ? forecast->level / fit.pace : 0;
}

/* The variance of the mean capacity over the coming seconds. A random walk's is twice that of its past
 * values, times the ratio of the two spans. */
static double churn_variance(const struct forecast *forecast, double seconds)
{
    if (forecast->churn.seconds == 0)
        return 0;
    double growth = fmin(2 * seconds / forecast->churn.seconds, MOST_CHURN_GROWTH);
    double variance = growth * forecast->churn.squares / forecast->churn.seconds;
    return fmin(variance, MOST_CHURN_DEVIATION * MOST_CHURN_DEVIATION);
}

/* Half the 90% interval, as the logarithm of a factor. */
static double half_width(const struct forecast *forecast, const struct forecast_fit *fit, double steps)
{
    double noise = fit->variance * (1 / steps + SLOPE_VARIANCE / fit->steps);
    double churn = churn_variance(forecast, steps * fit->pace / forecast->level);
    double scaling = SCALING_DOUBT * log(forecast->level / fit->capacity);
    return hypot(student_95(fit->batches - 1) * sqrt(noise), NORMAL_95 * sqrt(churn + scaling * scaling));
}

/* How long work of `full_s` seconds at today's capacity takes as the announced nodes leave. */
static double stretch(double full_s, int64_t now_us, const struct capacity_change *announced, size_t count)
{
    double elapsed_s = 0;
    for (;;) {
        double share = 1, next_s = INFINITY;
        for (size_t i = 0; i < count; i++) {
            double at_s = ((double)announced[i].at_us - (double)now_us) / (double)SECOND;
            if (at_s <= elapsed_s)
                share -= announced[i].share_lost;
            else
                next_s = fmin(next_s, at_s);
        }
        const double rounding_left = 1e-9; /* of shares that add up to one */
        share = share > rounding_left ? share : 0;
        if (!share && isinf(next_s))
            return INFINITY;
        if (full_s <= share * (next_s - elapsed_s))
            return elapsed_s + full_s / share;
        full_s -= share * (next_s - elapsed_s);
        elapsed_s = next_s;
    }
}

bool forecast_predict(const struct forecast *forecast, int64_t now_us, int64_t steps_left,
                      const struct capacity_change *announced, size_t count, struct eta *out)
{
    if (steps_left <= 0) {
        *out = (struct eta){0};
        return true;
    }
    struct forecast_fit fit = current_fit(forecast);
    if (fit.batches < LEAST_BATCHES)
        return false;
    double full_s = (double)steps_left * fit.pace / forecast->level;
    double factor = exp(half_width(forecast, &fit, (double)steps_left));
    /* The frame under way is partly done, unless it is overdue. */
    double done_s = fmax(0, fmin(seconds_between(forecast->advanced_us, now_us), forecast->gap_s));
    struct eta eta = {
        .seconds = stretch(fmax(0, full_s - done_s), now_us, announced, count),
        .low = stretch(fmax(0, full_s / factor - done_s), now_us, announced, count),
        .high = stretch(fmax(0, full_s * factor - done_s), now_us, announced, count),
    };
    if (!isfinite(eta.high))
        return false;
    *out = eta;
    return true;
}
