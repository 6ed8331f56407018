/* Forecasts the next sample of a series, after the Network Weather Service: many cheap predictors run side
 * by side, and the one with the least error so far answers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    ENSEMBLE_PLAIN = 17,
    ENSEMBLE_SWITCHERS = 2, /* each follows the plain predictor that has done best of late */
    ENSEMBLE_MEMBERS = ENSEMBLE_PLAIN + ENSEMBLE_SWITCHERS,
    ENSEMBLE_HISTORY = 1440, /* samples */
};

/* Starts zeroed, but for the cycles, which stay 0 if the spacing of the samples is unknown. */
struct ensemble {
    int64_t samples_an_hour, samples_a_day;
    int64_t count;
    float history[ENSEMBLE_HISTORY];
    double guess[ENSEMBLE_MEMBERS];
    double error[ENSEMBLE_MEMBERS]; /* absolute, summed */
    double recent_error[ENSEMBLE_SWITCHERS][ENSEMBLE_PLAIN];
};

void ensemble_add(struct ensemble *ensemble, double sample);
/* 0 before the first sample. */
double ensemble_predict(const struct ensemble *ensemble);
/* Members are numbered from 0 up to ENSEMBLE_MEMBERS. */
const char *ensemble_member_name(size_t member);
