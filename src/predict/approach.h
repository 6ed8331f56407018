/* When a number that moves steadily towards a limit, as a simulation's time does, will reach it. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

struct approach_point {
    int64_t step;
    double distance;
};

/* Starts zeroed. */
struct approach {
    int64_t count, first_step;
    /* From `older` on lie a half to three quarters of the steps. */
    struct approach_point older, newer, latest;
    bool has_receded;
};

void approach_observe(struct approach *approach, int64_t step, double distance);
/* At most `last_step`; 0 if there is no telling. */
int64_t approach_expected_step(const struct approach *approach, int64_t last_step);
