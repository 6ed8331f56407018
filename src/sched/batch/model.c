#include "sched/batch/model.h"

#include <assert.h>

void share_give(struct share_host *host, struct share_job *job)
{
    if (host->job) {
        assert(host->job->held_cores >= host->cores);
        host->job->held_cores -= host->cores;
        host->job->held_memory -= host->memory;
        host->job->held_gpus -= host->gpus;
        if (host->job->allowance)
            host->job->allowance->held -= host->cores;
    }
    host->job = job;
    if (job) {
        job->held_cores += host->cores;
        job->held_memory += host->memory;
        job->held_gpus += host->gpus;
        if (job->allowance)
            job->allowance->held += host->cores;
    }
}

struct share_host *share_node_end(const struct share_grid *grid, struct share_host *host)
{
    struct share_host *end = host + 1;
    while (host->node && end < grid->hosts.at + grid->hosts.count && end->node == host->node)
        end++;
    return end;
}

/* Commands have as large a part of the node's room for them as their flow has of its cores. */
bool share_command_fits(const struct share_command *command, const struct share_host *host, int64_t cores,
                        int64_t gpus)
{
    return !command->cores || ((!command->zone || command->zone == host->zone) && gpus >= command->gpus &&
                               host->command_cores * cores / host->node_cores >= command->cores &&
                               host->command_memory * cores / host->node_cores >= command->memory);
}

int64_t share_lease_end(const struct share_grid *grid, const struct share_job *job)
{
    if (!job || !job->cores)
        return grid->now;
    return job->expected_end > grid->now ? min64(job->expected_end, job->until) : job->until;
}

static void add_host(struct profile *profile, const struct share_host *host, int64_t amount,
                     int64_t not_before)
{
    int64_t from = max64(host->from, not_before);
    if (from < host->until)
        profile_release(profile, from, amount,
                        host->until == PROFILE_NEVER ? PROFILE_NEVER : host->until - from);
}

static void take_out(struct profile *profile, const struct share_reservation *reservation)
{
    profile_reserve(profile, reservation->from, reservation->cores, reservation->until - reservation->from);
}

static int64_t end_of_reservations_in_force(const struct share_grid *grid)
{
    int64_t until = grid->now;
    vec_each (reservation, &grid->reservations)
        if (share_is_in_force(grid, reservation))
            until = max64(until, reservation->until);
    return until;
}

static int64_t free_from(const struct share_grid *grid, const struct share_host *host, int64_t reserved_until)
{
    return max64(share_lease_end(grid, host->job), host->is_reserved ? reserved_until : 0);
}

void share_profile(const struct share_grid *grid, size_t zone, struct profile *profile)
{
    int64_t reserved_until = end_of_reservations_in_force(grid);
    profile_reset(profile, 0);
    vec_each (reservation, &grid->reservations)
        if (!zone && !share_is_in_force(grid, reservation))
            take_out(profile, reservation);
    vec_each (host, &grid->hosts)
        if (!zone || host->zone == zone)
            add_host(profile, host, host->cores, free_from(grid, host, reserved_until));
}

void share_gpu_profile(const struct share_grid *grid, struct profile *profile)
{
    int64_t reserved_until = end_of_reservations_in_force(grid);
    profile_reset(profile, 0);
    vec_each (host, &grid->hosts)
        if (host->gpus)
            add_host(profile, host, host->gpus, free_from(grid, host, reserved_until));
}

int64_t share_reservation_start(const struct share_grid *grid, struct share_reservation wish)
{
    struct profile profile = {0};
    profile_reset(&profile, 0);
    vec_each (reservation, &grid->reservations)
        take_out(&profile, reservation);
    vec_each (host, &grid->hosts)
        if (host->is_server)
            add_host(&profile, host, host->cores,
                     host->is_reserved ? grid->now : share_lease_end(grid, host->job));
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
