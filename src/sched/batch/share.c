#include "sched/batch/share.h"

#include "sched/batch/elastic.h"
#include "sched/batch/pick.h"
#include "sched/batch/rigid.h"

#include <assert.h>

static void keep_leases(struct share_grid *grid)
{
    vec_each (job, &grid->jobs) {
        job->held_cores = job->held_memory = job->held_gpus = job->pinned_cores = job->reserved_cores = 0;
        job->is_over_limit = false;
        if (job->allowance)
            *job->allowance = (struct share_allowance){.most = job->allowance->most};
        vec_each (reservation, &grid->reservations)
            if (reservation->owner == job->owner && share_is_in_force(grid, reservation))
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
        cores += share_is_in_force(grid, reservation) ? reservation->cores : 0;
    if (!cores)
        return;
    candidate_list servers = {0};
    vec_each (host, &grid->hosts)
        if (host->is_server && share_is_present(grid, host))
            vec_push(&servers, (struct candidate){.host = host, .rank = rank_for_reserving(host)});
    pick_hosts(&servers, (struct amounts){.cores = cores}, NULL, NULL);
    vec_each (server, &servers) {
        server->host->is_reserved = true;
        if (server->host->job && !server->host->job->reserved_cores)
            share_give(server->host, NULL);
    }
    vec_free(&servers);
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
        if (first && share_is_present(grid, host) && share_is_open_to(host, first) &&
            share_may_take(first, host->cores))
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
    rigid_plan(grid, &profile);
    elastic_plan(grid, &profile);
    profile_free(&profile);
    vec_each (job, &grid->jobs) {
        job->start = job->held_cores                         ? grid->now
                     : job->is_stalled || job->is_over_limit ? PROFILE_NEVER
                                                             : max64(job->start, grid->now + 1);
        job->until = job->held_cores ? job->until : 0;
    }
    try_stalled_job(grid);
    check_plan(grid);
}
