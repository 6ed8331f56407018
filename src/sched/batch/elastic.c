/* Every move costs a transfer, so a host stays with its job unless another has a claim. */
#include "sched/batch/elastic.h"

#include "sched/batch/pick.h"

#include <assert.h>

struct contender {
    struct share_job *job;
    bool has_turn;
};
typedef VEC(struct contender) contender_list;

static int by_claim(const void *left, const void *right)
{
    const struct contender *a = left, *b = right;
    if (a->has_turn != b->has_turn)
        return b->has_turn - a->has_turn;
    if (a->job->priority != b->job->priority)
        return a->job->priority > b->job->priority ? -1 : 1;
    return (a->job->arrival > b->job->arrival) - (a->job->arrival < b->job->arrival);
}

static bool is_spare(const struct share_grid *grid, const struct share_host *host)
{
    return share_is_present(grid, host) && !host->is_pinned && !(host->job && host->job->cores);
}

static int rank_for(const struct share_host *host, const struct share_job *job)
{
    enum { OWN, IDLE, ONE_OF_MANY, ANOTHERS_LAST };
    if (!host->job)
        return IDLE;
    return host->job == job ? OWN : host->job->held_cores > host->cores ? ONE_OF_MANY : ANOTHERS_LAST;
}

/* Gives the job the least that it can run on, or takes all from it. Returns false once no host is spare. */
static bool admit(struct share_grid *grid, struct share_job *job, candidate_list *candidates)
{
    bool any_is_spare = false;
    candidates->count = 0;
    vec_each (host, &grid->hosts) {
        any_is_spare |= is_spare(grid, host);
        if (is_spare(grid, host) && share_is_open_to(host, job))
            vec_push(candidates, (struct candidate){.host = host, .rank = rank_for(host, job)});
    }
    bool fits = pick_hosts(candidates, 1, job->memory);
    vec_each (candidate, candidates) {
        candidate->host->is_pinned = fits;
        if (fits || candidate->host->job == job)
            share_give(candidate->host, fits ? job : NULL);
    }
    if (fits && !job->until)
        job->until = profile_end(grid->now, job->length);
    return any_is_spare;
}

/* A job's case for having one host, whether or not it has that host now. */
struct bid {
    bool is_useful;
    double load; /* the cores that it would hold, for each unit of its weight */
};

static struct bid bid_for(const struct share_host *host, const struct share_job *job)
{
    int64_t other_cores = job->held_cores - (host->job == job ? host->cores : 0);
    return (struct bid){.is_useful = !job->useful_cores || other_cores < job->useful_cores,
                        .load = (double)(other_cores + host->cores) / job->weight};
}

static bool outbids(struct bid a, struct bid b)
{
    return a.is_useful != b.is_useful ? a.is_useful : a.load < b.load;
}

static void assign_host(const struct share_grid *grid, struct share_host *host,
                        const contender_list *admitted)
{
    assert(!host->is_pinned && !(host->job && host->job->cores)); /* a lease is never taken away here */
    struct share_job *best = host->job;
    vec_each (contender, admitted) {
        struct share_job *job = contender->job;
        if (job != host->job && share_is_open_to(host, job) &&
            (host->is_server || host->until - grid->now > job->settle) &&
            (!best || outbids(bid_for(host, job), bid_for(host, best))))
            best = job;
    }
    share_give(host, best);
}

static bool zone_has_hosts(const struct share_grid *grid, size_t zone)
{
    vec_each (host, &grid->hosts)
        if (host->zone == zone && host->from != PROFILE_NEVER)
            return true;
    return false;
}

/* Those without hosts follow the running ones, turn by turn; if none runs, they wait for a free core. */
static void plan_turns(const struct share_grid *grid, const struct profile *profile,
                       const contender_list *all, const contender_list *admitted)
{
    int64_t first = admitted->count ? PROFILE_NEVER : profile_earliest(profile, grid->now + 1, 1, 0);
    vec_each (contender, admitted)
        first = min64(first, contender->job->until > grid->now ? contender->job->until
                                                               : grid->now + contender->job->length);
    int64_t ahead = 0, at_once = max64((int64_t)admitted->count, 1);
    vec_each (contender, all) {
        struct share_job *job = contender->job;
        if (job->zone && !zone_has_hosts(grid, job->zone))
            job->start = PROFILE_NEVER;
        else if (!job->held_cores)
            job->start = profile_end(first, ahead++ / at_once * job->length);
    }
}

void elastic_plan(struct share_grid *grid, const struct profile *profile)
{
    vec_each (host, &grid->hosts)
        if (host->was && !host->was->cores && !host->was->is_stalled && is_spare(grid, host) &&
            share_is_open_to(host, host->was))
            share_give(host, host->was);
    contender_list all = {0}, admitted = {0};
    vec_each (job, &grid->jobs)
        if (!job->cores && !job->is_stalled)
            vec_push(&all, (struct contender){.job = job, .has_turn = job->until > grid->now});
    if (!all.count)
        return;
    qsort(all.at, all.count, sizeof *all.at, by_claim);
    candidate_list candidates = {0};
    for (size_t i = 0; i < all.count && admit(grid, all.at[i].job, &candidates); i++)
        if (all.at[i].job->held_cores)
            vec_push(&admitted, all.at[i]);
    vec_each (host, &grid->hosts)
        if (is_spare(grid, host) && !host->job)
            assign_host(grid, host, &admitted);
    vec_each (host, &grid->hosts)
        if (grid->rebalances && is_spare(grid, host))
            assign_host(grid, host, &admitted);
    plan_turns(grid, profile, &all, &admitted);
    vec_free(&candidates);
    vec_free(&admitted);
    vec_free(&all);
}
