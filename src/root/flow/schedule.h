/* A running flow's plan: when and in which zone each task should start, and so when the flow will end.
 * It describes the grid and the unfinished tasks to the flow's planner, with the costs learnt so far. */
#pragma once

#include "root/flow/estimates.h"
#include "root/flow/slots.h"

struct booking {
    int64_t start_at, end_at;
    uint64_t zone;     /* a hash of its name; 0 for any */
    bool awaits_pilot; /* no node that has joined there can take it */
};

struct schedule {
    struct booking *bookings; /* one for each task */
    int64_t end_at;
    int64_t made_at;
    uint64_t grid_hash; /* of the cores and estimates that it counted on */
    bool is_outdated;   /* those have changed, and a new plan follows in a moment */
    int64_t done;       /* tasks, when it was made */
};

/* Plans again if the grid or the estimates have changed and the last plan is old enough. Says if it did. */
bool schedule_refresh(struct schedule *schedule, const struct estimates *estimates,
                      const struct slots *slots);
void schedule_free(struct schedule *schedule);
