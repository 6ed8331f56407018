/* Zones as neighbouring schedulers: each makes an offer for a job, from its plan and its rate. */
#pragma once

#include "sched/batch/share.h"

struct offer {
    size_t zone;        /* 0 for the grid as a whole */
    int64_t start, end; /* PROFILE_NEVER if it cannot take the job, or the job has no limit */
    double price;
};

struct job_limits {
    int64_t time, deadline; /* PROFILE_NEVER for none. Without a time, it is the start that must be in time */
    double budget;          /* INFINITY for none */
};

bool market_has_prices(const struct share_grid *grid);
/* The job is one of the grid's, and is left as it was. Its home zone gets it if it can start it now; else the
 * cheapest offer wins if there is a deadline, and the earliest if not. Where no host has a price, only the
 * whole grid offers. Returns false if no offer will do, and then gives the earliest. */
bool market_choose(struct share_grid *grid, struct share_job *job, struct job_limits limits,
                   struct offer *offer);
