/* When a simulation will end, for its user and for the queue: the forecast from its progress, with the nodes
 * that are expected to leave and the step at which `until` should hold. */
#pragma once

#include "predict/forecast.h"
#include "root/simulation/balance.h"

/* Starts zeroed but for the first two. The coordinator feeds the forecast. */
struct outlook {
    const struct attempt *attempt;
    const struct balance *balance;
    struct forecast forecast;
    int64_t expect_at; /* when the expected end is next worked out */
};

/* Sets `has_rate` and `expected_end` in the job's activity. */
void outlook_publish(struct outlook *outlook, int64_t last_step);
/* Adds the rate and the time left. */
void outlook_describe(const struct outlook *outlook, int64_t last_step, struct job_status *status);
