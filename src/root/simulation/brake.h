/* Takes back steps that were granted, so that a device that stalls need not finish them before it loses its
 * blocks. All devices stop and report how far they have gone, and the windows then end at the farthest. */
#pragma once

#include "root/simulation/checkpoints.h"

/* Starts zeroed. */
struct brake {
    int64_t braked_to;   /* where the windows ended after the last time */
    int64_t given_up_at; /* the job must pass this step before another device is left behind */
    int64_t look_at;
    int64_t suspected_after; /* the time of the last window before the last look, if that found a staller */
};

/* Ends all windows at this step, which no device has passed. */
void brake_truncate(struct attempt *attempt, struct checkpoints *checkpoints, int64_t step);
/* Returns whether it has truncated the windows. */
bool brake_advance(struct brake *brake, struct attempt *attempt, struct checkpoints *checkpoints);
/* A node that has now held the job up for longer than going back to the checkpoint without it would take;
 * else NULL. */
const struct node *brake_find_hopeless(struct brake *brake, const struct attempt *attempt,
                                       const struct balance *balance);
