#include "sched/batch/model.h"

#include <assert.h>

void share_give(struct share_host *host, struct share_job *job)
{
    if (host->job) {
        assert(host->job->held_cores >= host->cores);
        host->job->held_cores -= host->cores;
        host->job->held_memory -= host->memory;
    }
    host->job = job;
    if (job) {
        job->held_cores += host->cores;
        job->held_memory += host->memory;
    }
}

int64_t share_lease_end(const struct share_grid *grid, const struct share_job *job)
{
    if (!job || !job->cores)
        return grid->now;
    return job->expected_end > grid->now ? min64(job->expected_end, job->until) : job->until;
}

static void add_host(struct profile *profile, const struct share_host *host, int64_t not_before)
{
    int64_t from = max64(host->from, not_before);
    if (from < host->until)
        profile_release(profile, from, host->cores,
                        host->until == PROFILE_NEVER ? PROFILE_NEVER : host->until - from);
}

static void take_out(struct profile *profile, const struct share_reservation *reservation)
{
    profile_reserve(profile, reservation->from, reservation->cores, reservation->until - reservation->from);
}

void share_profile(const struct share_grid *grid, size_t zone, struct profile *profile)
{
    int64_t reserved_until = grid->now;
    profile_reset(profile, 0);
    vec_each (reservation, &grid->reservations) {
        if (share_is_in_force(grid, reservation))
            reserved_until = max64(reserved_until, reservation->until);
        else if (!zone)
            take_out(profile, reservation);
    }
    vec_each (host, &grid->hosts)
        if (!zone || host->zone == zone)
            add_host(profile, host,
                     max64(share_lease_end(grid, host->job), host->is_reserved ? reserved_until : 0));
}

int64_t share_reservation_start(const struct share_grid *grid, struct share_reservation wish)
{
    struct profile profile = {0};
    profile_reset(&profile, 0);
    vec_each (reservation, &grid->reservations)
        take_out(&profile, reservation);
    vec_each (host, &grid->hosts)
        if (host->is_server)
            add_host(&profile, host, host->is_reserved ? grid->now : share_lease_end(grid, host->job));
    int64_t start = profile_earliest(&profile, wish.from, wish.cores, wish.until - wish.from);
    profile_free(&profile);
    return start;
}

void share_free(struct share_grid *grid)
{
    vec_free(&grid->hosts);
    vec_free(&grid->jobs);
    vec_free(&grid->reservations);
}
