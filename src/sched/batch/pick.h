/* Turns a number of cores and an amount of memory into whole hosts. */
#pragma once

#include "sched/batch/model.h"

struct candidate {
    struct share_host *host;
    int rank; /* the lower is taken first */
};
typedef VEC(struct candidate) candidate_list;

/* Cuts the list down to hosts that have both amounts, with little to spare, and returns their cores. If all
 * of them are too few, it leaves them all in and returns 0. */
int64_t pick_hosts(candidate_list *candidates, int64_t cores, int64_t memory);
void pick_give_all(const candidate_list *candidates, struct share_job *job);
