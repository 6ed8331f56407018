#include "predict/ensemble.h"

#include "base/mem.h"

#include <assert.h>
#include <math.h>

enum method { SMOOTHED, MEAN, MEDIAN, HOUR_AGO, DAY_AGO, SWITCHER };
enum { WIDEST_MEDIAN = 51 };

static const struct {
    const char *name;
    enum method method;
    double setting; /* a gain, a width or a decay */
} MEMBERS[ENSEMBLE_MEMBERS] = {
    {"last value", SMOOTHED, 1},
    {"running mean", MEAN},
    {"smoothing 0.05", SMOOTHED, 0.05},
    {"smoothing 0.1", SMOOTHED, 0.1},
    {"smoothing 0.2", SMOOTHED, 0.2},
    {"smoothing 0.3", SMOOTHED, 0.3},
    {"smoothing 0.4", SMOOTHED, 0.4},
    {"smoothing 0.5", SMOOTHED, 0.5},
    {"smoothing 0.75", SMOOTHED, 0.75},
    {"smoothing 0.9", SMOOTHED, 0.9},
    {"median of 3", MEDIAN, 3},
    {"median of 5", MEDIAN, 5},
    {"median of 11", MEDIAN, 11},
    {"median of 21", MEDIAN, 21},
    {"median of 51", MEDIAN, WIDEST_MEDIAN},
    {"an hour ago", HOUR_AGO},
    {"a day ago", DAY_AGO},
    {"best of the last 20", SWITCHER, 0.95},
    {"best of the last 200", SWITCHER, 0.995},
};

const char *ensemble_member_name(size_t member)
{
    return MEMBERS[member].name;
}

/* The latest sample is 1 back, and stands in for those that are not kept. */
static double sample_back(const struct ensemble *ensemble, int64_t back)
{
    if (back < 1 || back > min64(ensemble->count, ENSEMBLE_HISTORY))
        back = 1;
    return ensemble->history[(ensemble->count - back) % ENSEMBLE_HISTORY];
}

static double median(const struct ensemble *ensemble, int64_t width)
{
    double sorted[WIDEST_MEDIAN] = {0};
    int64_t count = min64(width, ensemble->count);
    assert(count > 0 && count <= WIDEST_MEDIAN);
    for (int64_t i = 0; i < count; i++) {
        double sample = sample_back(ensemble, i + 1);
        int64_t at = i;
        for (; at > 0 && sorted[at - 1] > sample; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = sample;
    }
    return sorted[count / 2];
}

static size_t least(const double *errors, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = errors[i] < errors[best] ? i : best;
    return best;
}

static double next_guess(const struct ensemble *ensemble, size_t member, double sample)
{
    double guess = ensemble->count > 1 ? ensemble->guess[member] : sample;
    switch (MEMBERS[member].method) {
    case SMOOTHED:
        return guess + MEMBERS[member].setting * (sample - guess);
    case MEAN:
        return guess + (sample - guess) / (double)ensemble->count;
    case MEDIAN:
        return median(ensemble, (int64_t)MEMBERS[member].setting);
    case HOUR_AGO:
        return sample_back(ensemble, ensemble->samples_an_hour);
    case DAY_AGO:
        return sample_back(ensemble, ensemble->samples_a_day);
    default:
        return ensemble->guess[least(ensemble->recent_error[member - ENSEMBLE_PLAIN], ENSEMBLE_PLAIN)];
    }
}

void ensemble_add(struct ensemble *ensemble, double sample)
{
    /* Each is scored before it sees the sample. */
    for (size_t i = 0; ensemble->count && i < ENSEMBLE_MEMBERS; i++) {
        double miss = fabs(ensemble->guess[i] - sample);
        ensemble->error[i] += miss;
        for (size_t s = 0; i < ENSEMBLE_PLAIN && s < ENSEMBLE_SWITCHERS; s++)
            ensemble->recent_error[s][i] =
                ensemble->recent_error[s][i] * MEMBERS[ENSEMBLE_PLAIN + s].setting + miss;
    }
    ensemble->history[ensemble->count++ % ENSEMBLE_HISTORY] = (float)sample;
    for (size_t i = 0; i < ENSEMBLE_MEMBERS; i++)
        ensemble->guess[i] = next_guess(ensemble, i, sample);
}

double ensemble_predict(const struct ensemble *ensemble)
{
    return ensemble->guess[least(ensemble->error, ENSEMBLE_MEMBERS)];
}
