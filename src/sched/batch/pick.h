/* Turns cores, memory and GPUs into hosts, on few nodes. */
#pragma once

#include "sched/batch/model.h"

struct candidate {
    struct share_host *host;
    int rank; /* the lower is taken first */
};
typedef VEC(struct candidate) candidate_list;

struct amounts {
    int64_t cores, memory, gpus;
};

/* The candidates are in the grid's order. Cuts the list down to hosts that have the amounts, with little to
 * spare, and returns what the job can use of them. One of their nodes has room for the command, which may be
 * NULL. If all of them are too few, it leaves them all in and returns no cores.
 *
 * For a job, a node ranks as its best candidate does. With NULL for the job, each candidate ranks by itself.
 */
struct amounts pick_hosts(candidate_list *candidates, struct amounts wanted, const struct share_job *job,
                          const struct share_command *command);
/* For all that the job needs, but with so many cores. */
int64_t pick_for_job(candidate_list *candidates, const struct share_job *job, int64_t cores);
void pick_give_all(const candidate_list *candidates, struct share_job *job);
