#include "sched/batch/loan.h"

#include <assert.h>

/* A loan lasts at least this many times as long as the job takes to settle on the desktops. */
enum { SHORTEST_LOAN_SETTLINGS = 15 };

void loan_desktops(struct share_grid *grid, struct profile *profile, struct share_job *job,
                   candidate_list *candidates)
{
    int64_t now = grid->now, shortest = max64(SHORTEST_LOAN_SETTLINGS * job->settle, 1);
    if (job->held_cores || job->has_deadline || job->has_commands ||
        !profile_fits(profile, now, job->cores, shortest))
        return;
    int64_t first_goes = PROFILE_NEVER;
    candidates->count = 0;
    vec_each (host, &grid->hosts) {
        if (host->is_server || host->job || host->until - now < shortest || !share_is_present(grid, host) ||
            !share_is_open_to(host, job))
            continue;
        vec_push(candidates, (struct candidate){.host = host});
        first_goes = min64(first_goes, host->until);
    }
    /* A gap that ends before any desktop user comes is ended by another job, and is left to backfill. */
    int64_t width = first_goes == PROFILE_NEVER ? 0 : pick_for_job(candidates, job, job->cores);
    int64_t until = profile_lasts_until(profile, now, width);
    if (!width || until < first_goes || !share_may_take(job, width))
        return;
    vec_each (candidate, candidates)
        until = min64(until, candidate->host->until);
    pick_give_all(candidates, job);
    job->until = min64(until, profile_end(now, job->length));
    assert(job->until > now && job->held_cores == width);
    job->resumes_at = job->start;
    profile_reserve(profile, now, width, job->until - now);
}
