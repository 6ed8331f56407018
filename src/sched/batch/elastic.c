/* Every move costs a transfer, so a host stays with its job unless another has a claim. A simulation has to
 * stop when its part of a node changes, so two elastic ones take turns on a node and do not divide it. Flows
 * adapt at no cost, and divide it with each other and with one simulation. */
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

/* The hosts of one node that are reserved, or those that are not. */
struct block {
    struct share_host *first, *end;
    bool is_reserved;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `host` is a name being declared
#define each_spare_host(host, grid, block)                                    \
    for (struct share_host *host = (block).first; host < (block).end; host++) \
        if (host->is_reserved == (block).is_reserved && is_spare(grid, host))
// NOLINTEND(bugprone-macro-parentheses)

static bool are_rivals(const struct share_job *a, const struct share_job *b, bool is_reserved)
{
    return a != b && !a->has_commands && !b->has_commands && (!is_reserved || a->owner == b->owner);
}

/* What admitted jobs have made of a node so far. */
struct occupancy {
    int64_t cores; /* that no lease has */
    bool has_pins;
    bool has_rival[2]; /* among the hosts that are not reserved, and those that are */
};

static struct occupancy survey(const struct share_host *first, const struct share_host *end,
                               const struct share_job *job)
{
    struct occupancy found = {0};
    for (const struct share_host *host = first; host < end; host++) {
        found.cores += host->job && host->job->cores ? 0 : host->cores;
        found.has_pins |= host->is_pinned;
        found.has_rival[host->is_reserved] |=
            host->is_pinned && are_rivals(host->job, job, host->is_reserved);
    }
    return found;
}

static int rank_for(const struct share_host *host, const struct share_job *job, struct occupancy node)
{
    enum { OWN, IDLE, ONE_OF_MANY, BESIDE_ANOTHER, ANOTHERS_LAST, BUSY };
    if (host->job == job)
        return OWN;
    if (host->is_busy)
        return BUSY;
    if (node.has_pins)
        return BESIDE_ANOTHER;
    if (!host->job)
        return IDLE;
    return host->job->held_cores > node.cores ? ONE_OF_MANY : ANOTHERS_LAST;
}

/* Returns whether any job of this kind that has no reservation could still find a host. */
static bool list_candidates(struct share_grid *grid, const struct share_job *job, candidate_list *candidates)
{
    bool any_is_spare = false;
    candidates->count = 0;
    for (struct share_host *first = grid->hosts.at, *end; first && first < grid->hosts.at + grid->hosts.count;
         first = end) {
        end = share_node_end(grid, first);
        struct occupancy node = survey(first, end, job);
        for (struct share_host *host = first; host < end; host++) {
            if (!is_spare(grid, host) || node.has_rival[host->is_reserved])
                continue;
            any_is_spare |= !host->is_reserved;
            if (share_is_open_to(host, job))
                vec_push(candidates, (struct candidate){.host = host, .rank = rank_for(host, job, node)});
        }
    }
    return any_is_spare;
}

/* Gives the job the least that it can run on, if that is to be had. Returns as list_candidates. */
static bool admit(struct share_grid *grid, struct share_job *job, candidate_list *candidates)
{
    struct share_allowance *allowance = job->allowance;
    job->is_over_limit = allowance && allowance->promised >= allowance->most;
    if (job->is_over_limit)
        return true;
    bool any_is_spare = list_candidates(grid, job, candidates);
    int64_t cores = pick_for_job(candidates, job, 1);
    /* A flow whose next command has to wait may have others that need not. */
    if (!cores && job->command.cores) {
        list_candidates(grid, job, candidates);
        cores = pick_hosts(candidates, (struct amounts){.cores = 1, .memory = job->memory}, job, NULL).cores;
    }
    job->is_over_limit = allowance && allowance->promised + cores > allowance->most;
    if (!cores || job->is_over_limit)
        return any_is_spare;
    pick_give_all(candidates, job);
    vec_each (candidate, candidates)
        candidate->host->is_pinned = true;
    job->pinned_cores = cores;
    job->until = job->until ? job->until : profile_end(grid->now, job->length);
    if (allowance) {
        allowance->promised += cores;
        allowance->elastic_jobs++;
    }
    return any_is_spare;
}

static void admit_all(struct share_grid *grid, const contender_list *all, contender_list *admitted)
{
    candidate_list candidates = {0};
    bool has_room[2] = {true, true}; /* for simulations, and for flows */
    vec_each (contender, all) {
        struct share_job *job = contender->job;
        if (has_room[job->has_commands] || job->reserved_cores)
            has_room[job->has_commands] &= admit(grid, job, &candidates);
        if (job->pinned_cores)
            vec_push(admitted, *contender);
    }
    vec_free(&candidates);
}

/* Its owner's elastic jobs divide evenly what the limit leaves. */
static bool may_hold(const struct share_job *job, int64_t cores)
{
    const struct share_allowance *allowance = job->allowance;
    return job->pinned_cores &&
           (!allowance ||
            cores <= job->pinned_cores + (allowance->most - allowance->promised) / allowance->elastic_jobs);
}

static bool may_move_onto(const struct share_grid *grid, const struct share_host *host,
                          const struct share_job *job)
{
    return share_is_open_to(host, job) && (host->is_server || host->until - grid->now > job->settle) &&
           may_hold(job, job->held_cores + host->cores);
}

/* A job's case for having some cores, whether or not it has them now. */
struct bid {
    bool is_useful;
    double load; /* the cores that it would hold, for each unit of its weight */
};

static struct bid bid_for(const struct share_job *job, int64_t cores, int64_t own_cores, bool is_reserved)
{
    int64_t other_cores = job->held_cores - own_cores;
    return (struct bid){.is_useful = !job->useful_cores || other_cores < job->useful_cores,
                        .load = (double)(other_cores + cores) /
                                (is_reserved ? (double)job->reserved_cores : job->weight)};
}

static bool outbids(struct bid a, struct bid b)
{
    return a.is_useful != b.is_useful ? a.is_useful : a.load < b.load;
}

typedef VEC(struct share_job *) job_list;

static bool includes(const job_list *jobs, const struct share_job *job)
{
    vec_each (other, jobs)
        if (*other == job)
            return true;
    return false;
}

static void list_pinned(struct block block, job_list *jobs)
{
    jobs->count = 0;
    for (const struct share_host *host = block.first; host < block.end; host++)
        if (host->is_pinned && host->is_reserved == block.is_reserved && !includes(jobs, host->job))
            vec_push(jobs, host->job);
}

/* Any job may have a block that none depends on, and a simulation may join flows. */
static bool may_join(const job_list *pinned, const struct share_job *job)
{
    vec_each (other, pinned)
        if (job->has_commands || !(*other)->has_commands)
            return false;
    return true;
}

/* The one job that has a part of the block without depending on it; NULL if there is none. */
static struct share_job *choose_guest(const struct share_grid *grid, struct block block,
                                      const job_list *pinned, const contender_list *admitted, bool evicts)
{
    const struct share_host *any = NULL;
    struct share_job *present = NULL;
    int64_t cores = 0, own_cores = 0;
    each_spare_host(host, grid, block)
    {
        any = host;
        present = !present && host->job && may_join(pinned, host->job) ? host->job : present;
        cores += host->cores;
        own_cores += present && host->job == present ? host->cores : 0;
    }
    if (!any || (present && !evicts))
        return present;
    struct share_job *best = present;
    vec_each (contender, admitted) {
        struct share_job *job = contender->job;
        if (job != present && may_join(pinned, job) && may_move_onto(grid, any, job) &&
            (!best || outbids(bid_for(job, cores, 0, block.is_reserved),
                              bid_for(best, cores, best == present ? own_cores : 0, block.is_reserved))))
            best = job;
    }
    return best;
}

static void assign_host(struct share_host *host, const job_list *sharers)
{
    assert(!host->is_pinned && !(host->job && host->job->cores)); /* a lease is never taken away here */
    struct share_job *best = host->job;
    vec_each (job, sharers)
        if (*job != host->job && may_hold(*job, (*job)->held_cores + host->cores) &&
            (!best ||
             outbids(bid_for(*job, host->cores, 0, host->is_reserved),
                     bid_for(best, host->cores, best == host->job ? host->cores : 0, host->is_reserved))))
            best = *job;
    share_give(host, best);
}

static void assign_block(const struct share_grid *grid, struct block block, const contender_list *admitted,
                         bool evicts, job_list *sharers)
{
    list_pinned(block, sharers);
    struct share_job *guest = choose_guest(grid, block, sharers, admitted, evicts);
    if (guest)
        vec_push(sharers, guest);
    each_spare_host(host, grid, block)
    {
        if (host->job && !includes(sharers, host->job))
            share_give(host, NULL);
        if (evicts || !host->job)
            assign_host(host, sharers);
    }
}

static void assign_all(struct share_grid *grid, const contender_list *admitted, bool evicts)
{
    job_list sharers = {0};
    for (struct share_host *first = grid->hosts.at, *end; first && first < grid->hosts.at + grid->hosts.count;
         first = end) {
        end = share_node_end(grid, first);
        assign_block(grid, (struct block){first, end, .is_reserved = true}, admitted, evicts, &sharers);
        assign_block(grid, (struct block){first, end, .is_reserved = false}, admitted, evicts, &sharers);
    }
    vec_free(&sharers);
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
    contender_list all = {0}, admitted = {0};
    vec_each (job, &grid->jobs) {
        if (job->allowance)
            job->allowance->promised = job->allowance->held;
        if (!job->cores && !job->is_stalled)
            vec_push(&all, (struct contender){.job = job, .has_turn = job->until > grid->now});
    }
    if (!all.count)
        return;
    vec_each (host, &grid->hosts)
        if (host->was && !host->was->cores && !host->was->is_stalled && is_spare(grid, host) &&
            share_is_open_to(host, host->was))
            share_give(host, host->was);
    qsort(all.at, all.count, sizeof *all.at, by_claim);
    admit_all(grid, &all, &admitted);
    for (size_t i = grid->hosts.count; i-- > 0;) {
        struct share_host *host = &grid->hosts.at[i];
        if (is_spare(grid, host) && host->job && !may_hold(host->job, host->job->held_cores))
            share_give(host, NULL);
    }
    assign_all(grid, &admitted, false);
    if (grid->rebalances)
        assign_all(grid, &admitted, true);
    plan_turns(grid, profile, &all, &admitted);
    vec_free(&admitted);
    vec_free(&all);
}
