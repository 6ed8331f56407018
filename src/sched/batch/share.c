#include "sched/batch/share_internal.h"

#include <assert.h>

static bool is_in_force(const struct share_grid *grid, const struct share_reservation *reservation)
{
    return reservation->from <= grid->now && grid->now < reservation->until;
}

static void keep_leases(struct share_grid *grid)
{
    vec_each (job, &grid->jobs) {
        job->held_cores = job->held_memory = job->reserved_cores = 0;
        vec_each (reservation, &grid->reservations)
            if (reservation->owner == job->owner && is_in_force(grid, reservation))
                job->reserved_cores += reservation->cores;
    }
    vec_each (host, &grid->hosts) {
        assert(host->cores > 0 && host->zone <= grid->zones);
        struct share_job *job = host->was;
        host->job = NULL;
        host->is_reserved = host->is_pinned = false;
        if (job && job->cores && !job->is_stalled && job->until > grid->now && share_is_present(grid, host))
            share_give(host, job);
    }
}

/* A reservation takes the hosts where it disturbs least. That also picks the same ones in each plan. */
static int rank_for_reserving(const struct share_host *host)
{
    enum { SERVES_HOLDER, IDLE, SERVES_ELASTIC, LEASED };
    if (!host->was)
        return IDLE;
    return host->was->reserved_cores ? SERVES_HOLDER : host->job ? LEASED : SERVES_ELASTIC;
}

static void set_hosts_aside(struct share_grid *grid)
{
    int64_t cores = 0;
    vec_each (reservation, &grid->reservations)
        cores += is_in_force(grid, reservation) ? reservation->cores : 0;
    if (!cores)
        return;
    candidate_list servers = {0};
    vec_each (host, &grid->hosts)
        if (host->is_server && share_is_present(grid, host))
            vec_push(&servers, (struct candidate){.host = host, .rank = rank_for_reserving(host)});
    share_pick(&servers, cores, 0);
    vec_each (server, &servers) {
        server->host->is_reserved = true;
        if (server->host->job && !server->host->job->reserved_cores)
            share_give(server->host, NULL);
    }
    vec_free(&servers);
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
        if (is_in_force(grid, reservation))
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

/* Only a job that has hosts finds out whether it can start, and can say why not. So the oldest stalled job
 * gets the grid while no other job runs. */
static void try_stalled_job(struct share_grid *grid)
{
    struct share_job *first = NULL;
    vec_each (job, &grid->jobs) {
        if (job->held_cores)
            return;
        if (job->is_stalled && (!first || job->arrival < first->arrival))
            first = job;
    }
    vec_each (host, &grid->hosts)
        if (first && share_is_present(grid, host) && share_is_open_to(host, first))
            share_give(host, first);
}

static void check_plan(const struct share_grid *grid)
{
    int64_t cores = 0, memory = 0;
    vec_each (host, &grid->hosts) {
        if (!host->job)
            continue;
        assert(share_is_present(grid, host));
        assert(!host->is_reserved || host->job->reserved_cores);
        cores += host->cores;
        memory += host->memory;
    }
    vec_each (job, &grid->jobs) {
        assert(job->is_stalled || (job->start == grid->now) == (job->held_cores > 0));
        cores -= job->held_cores;
        memory -= job->held_memory;
    }
    assert(cores == 0 && memory == 0); /* the jobs hold just what the hosts give */
}

void share_plan(struct share_grid *grid)
{
    struct profile profile = {0};
    keep_leases(grid);
    set_hosts_aside(grid);
    share_plan_rigid(grid, &profile);
    share_plan_elastic(grid, &profile);
    profile_free(&profile);
    vec_each (job, &grid->jobs) {
        job->start = job->held_cores   ? grid->now
                     : job->is_stalled ? PROFILE_NEVER
                                       : max64(job->start, grid->now + 1);
        job->until = job->held_cores ? job->until : 0;
    }
    try_stalled_job(grid);
    check_plan(grid);
}

void share_free(struct share_grid *grid)
{
    vec_free(&grid->hosts);
    vec_free(&grid->jobs);
    vec_free(&grid->reservations);
}
