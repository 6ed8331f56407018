/* What the files that share.h lists have in common. */
#pragma once

#include "sched/batch/share.h"

struct candidate {
    struct share_host *host;
    int rank; /* the lower is taken first */
};
typedef VEC(struct candidate) candidate_list;

/* Cuts the list down to hosts that have both amounts, with little to spare, and returns their cores. If all
 * of them are too few, it leaves them all in and returns 0. */
int64_t share_pick(candidate_list *candidates, int64_t cores, int64_t memory);
/* Takes the host from the job that has it. The new one may be NULL. */
void share_give(struct share_host *host, struct share_job *job);
void share_give_all(const candidate_list *candidates, struct share_job *job);

static inline bool share_is_present(const struct share_grid *grid, const struct share_host *host)
{
    return host->from <= grid->now;
}

static inline bool share_is_open_to(const struct share_host *host, const struct share_job *job)
{
    return (!host->is_reserved || job->reserved_cores) && (!job->zone || job->zone == host->zone) &&
           (!job->has_commands || host->runs_commands);
}

/* What leases and reservations leave of a zone, or with 0 of the grid. */
void share_profile(const struct share_grid *grid, size_t zone, struct profile *profile);

/* A rigid job is one that asks for cores. This leaves in the profile what none of them is planned on. */
void share_plan_rigid(struct share_grid *grid, struct profile *profile);
/* Starts a waiting rigid job on idle desktops, if the profile can spare them. The list is only scratch space.
 */
void share_lend_desktops(struct share_grid *grid, struct profile *profile, struct share_job *job,
                         candidate_list *candidates);
void share_plan_elastic(struct share_grid *grid, const struct profile *profile);
