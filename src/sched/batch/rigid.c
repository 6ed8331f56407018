/* The profile counts cores, but a job takes more of them where it needs their memory or their GPUs. So each
 * job is planned as wide as the hosts that it would get, and where a start would take more than was planned,
 * the plan is corrected first. */
#include "sched/batch/rigid.h"

#include "base/map.h"
#include "base/random.h"
#include "sched/batch/loan.h"

#include <assert.h>

/* Jobs that would need more corrections wait for the next plan. */
enum { MOST_CORRECTIONS = 8 };

struct planning {
    struct share_grid *grid;
    VEC(struct backfill_request) queue;
    candidate_list candidates;
    struct pool pool;
    struct map footprints;
    struct profile spare; /* what running jobs and reservations leave */
};

/* What a request comes to in hosts. */
struct footprint {
    int64_t width, memory; /* the width is 0 if there are too few hosts */
    int64_t first_stretch; /* the first stretch for which so many cores are spare, if none is endless */
};

static bool is_free_for(const struct share_grid *grid, const struct share_host *host,
                        const struct share_job *job, bool is_reserved)
{
    return !host->job && host->is_reserved == is_reserved && share_is_present(grid, host) &&
           share_is_open_to(host, job);
}

/* The job's home zone if it fits there, else the zone in which it fits with least to spare. */
static size_t choose_zone(const struct share_grid *grid, const candidate_list *free_hosts,
                          const struct share_job *job)
{
    int64_t *cores = mem_zeroed(grid->zones + 1, sizeof *cores);
    vec_each (candidate, free_hosts)
        cores[candidate->host->zone] += candidate->host->cores;
    assert(job->home <= grid->zones);
    size_t zone = job->home;
    for (size_t other = 1; cores[job->home] < job->cores && other <= grid->zones; other++)
        if (cores[other] >= job->cores && (zone == job->home || cores[other] < cores[zone]))
            zone = other;
    free(cores);
    return zone;
}

/* Leaves in the candidates the free hosts that make up what the job lacks, and returns as pick_hosts. */
static int64_t pick_free_hosts(struct planning *planning, const struct share_job *job, int64_t until,
                               bool is_reserved)
{
    enum { ELSEWHERE = 1, GOES_EARLY = 2, NEW = 4, BUSY = 8 };
    struct share_grid *grid = planning->grid;
    planning->candidates.count = 0;
    vec_each (host, &grid->hosts)
        if (is_free_for(grid, host, job, is_reserved))
            vec_push(&planning->candidates, (struct candidate){.host = host});
    size_t zone = choose_zone(grid, &planning->candidates, job);
    vec_each (candidate, &planning->candidates) {
        const struct share_host *host = candidate->host;
        candidate->rank = ELSEWHERE * (host->zone != zone) + GOES_EARLY * (host->until < until) +
                          (NEW + BUSY * host->is_busy) * (host->was != job);
    }
    struct amounts missing = {.cores = job->cores - job->held_cores,
                              .memory = job->memory - job->held_memory,
                              .gpus = job->gpus - job->held_gpus};
    return pick_hosts(&planning->candidates, missing, job, job->held_cores ? NULL : &job->command).cores;
}

static void end_lease(struct share_grid *grid, struct share_job *job)
{
    job->until = 0;
    vec_each (host, &grid->hosts)
        if (host->job == job)
            share_give(host, NULL);
}

/* A job that has lost hosts gets others before any job starts. It goes on with too few cores, but not with
 * too little memory or too few GPUs. */
static void replace_lost_hosts(struct planning *planning, struct share_job *job)
{
    if (!job->reserved_cores || !pick_free_hosts(planning, job, job->until, true))
        pick_free_hosts(planning, job, job->until, false);
    pick_give_all(&planning->candidates, job);
    if (job->held_memory < job->memory || job->held_gpus < job->gpus || !share_may_take(job, 0))
        end_lease(planning->grid, job);
}

static bool has_room_for_command(struct planning *planning, const struct share_job *job)
{
    if (!job->command.cores)
        return true;
    planning->candidates.count = 0;
    vec_each (host, &planning->grid->hosts)
        if (host->job == job)
            vec_push(&planning->candidates, (struct candidate){.host = host});
    return pick_hosts(&planning->candidates, (struct amounts){0}, job, &job->command).cores > 0;
}

static struct footprint find_footprint(struct planning *planning, const struct share_job *job, int64_t memory)
{
    planning->candidates.count = 0;
    vec_each (host, &planning->grid->hosts)
        if (!job->zone || host->zone == job->zone)
            vec_push(&planning->candidates, (struct candidate){.host = host});
    struct amounts wanted = {.cores = job->cores, .memory = memory, .gpus = job->gpus};
    struct amounts picked = pick_hosts(&planning->candidates, wanted, job, &job->command);
    struct footprint footprint = {
        .width = picked.cores, .memory = picked.memory, .first_stretch = PROFILE_NEVER};
    int64_t from = profile_earliest(&planning->spare, planning->grid->now, footprint.width, 0);
    if (profile_earliest(&planning->spare, from, footprint.width, PROFILE_NEVER) == PROFILE_NEVER &&
        from != PROFILE_NEVER)
        footprint.first_stretch = profile_lasts_until(&planning->spare, from, footprint.width) - from;
    return footprint;
}

/* Of all that decides which hosts will do, but the job's memory. */
static uint64_t hash_needs(const struct share_job *job)
{
    const int64_t needs[] = {job->cores, job->gpus, (int64_t)job->zone, job->has_commands, job->node_memory};
    return hash_pair(hash_bytes(needs, sizeof needs), hash_bytes(&job->command, sizeof job->command));
}

static struct footprint recall_footprint(struct planning *planning, const struct share_job *job,
                                         int64_t memory)
{
    uint64_t key = hash_pair(hash_needs(job), (uint64_t)memory);
    struct footprint *footprint = map_get(&planning->footprints, key);
    if (!footprint) {
        footprint = pool_alloc(&planning->pool, 1, sizeof *footprint);
        *footprint = find_footprint(planning, job, memory);
        map_put(&planning->footprints, key, footprint);
    }
    return *footprint;
}

static struct footprint footprint_of(struct planning *planning, const struct share_job *job)
{
    struct footprint least = recall_footprint(planning, job, 0);
    return least.memory >= job->memory ? least : recall_footprint(planning, job, job->memory);
}

/* A job that is longer than its hosts will ever stay is planned for as long as they do. */
static int64_t lease_length(const struct planning *planning, const struct share_job *job,
                            struct footprint footprint)
{
    if (job->length <= footprint.first_stretch || job->needs_whole_lease)
        return job->length;
    int64_t start = profile_earliest(&planning->spare, planning->grid->now, footprint.width, job->length);
    return start == PROFILE_NEVER ? footprint.first_stretch : job->length;
}

static void build_queue(struct planning *planning)
{
    struct share_grid *grid = planning->grid;
    share_profile(grid, 0, &planning->spare);
    vec_each (job, &grid->jobs) {
        if (!job->cores || job->held_cores || job->is_stalled)
            continue;
        struct footprint footprint = footprint_of(planning, job);
        /* A job whose lease has run out has no promise. */
        int64_t promise = job->until ? PROFILE_NEVER : job->start;
        job->start = PROFILE_NEVER;
        job->resumes_at = 0;
        if (footprint.width)
            vec_push(&planning->queue,
                     (struct backfill_request){.cores = footprint.width,
                                               .length = lease_length(planning, job, footprint),
                                               .priority = job->priority,
                                               .arrival = job->arrival,
                                               .start = promise,
                                               .job = job});
    }
}

/* The owner's reservation that could next hold the job. */
static const struct share_reservation *find_reservation(const struct share_grid *grid,
                                                        const struct share_job *job)
{
    const struct share_reservation *first = NULL;
    vec_each (reservation, &grid->reservations)
        if (reservation->owner == job->owner && reservation->until > grid->now &&
            max64(reservation->cores, job->reserved_cores) >= job->cores &&
            (!first || reservation->from < first->from))
            first = reservation;
    return first;
}

static bool has_reserved_cores_left(const struct share_grid *grid, const struct share_job *job)
{
    int64_t left = job->reserved_cores;
    vec_each (host, &grid->hosts)
        if (host->is_reserved && host->job && host->job->owner == job->owner)
            left -= host->cores;
    return left >= job->cores;
}

static void start_in_reservations(struct planning *planning)
{
    struct share_grid *grid = planning->grid;
    vec_each (request, &planning->queue) {
        struct share_job *job = request->job;
        const struct share_reservation *reservation =
            job->reserved_cores ? find_reservation(grid, job) : NULL;
        if (!reservation || job->held_cores || !has_reserved_cores_left(grid, job))
            continue;
        int64_t until = min64(profile_end(grid->now, job->length), reservation->until);
        int64_t width = pick_free_hosts(planning, job, until, true);
        if (width && share_may_take(job, width)) {
            pick_give_all(&planning->candidates, job);
            job->until = until;
        }
    }
}

static void drop_started(struct planning *planning)
{
    size_t kept = 0;
    vec_each (request, &planning->queue)
        if (!((const struct share_job *)request->job)->held_cores)
            planning->queue.at[kept++] = *request;
    planning->queue.count = kept;
}

/* An owner's jobs are planned, in their order, as far as they could all run together. The others wait until
 * one of those has ended. */
static void hold_back_over_limit(struct planning *planning)
{
    size_t kept = 0;
    vec_each (job, &planning->grid->jobs)
        if (job->allowance)
            job->allowance->promised = job->allowance->held;
    vec_each (request, &planning->queue) {
        struct share_job *job = request->job;
        struct share_allowance *allowance = job->allowance;
        if (allowance && request->cores <= allowance->most)
            allowance->promised += request->cores;
        job->is_over_limit = allowance && max64(request->cores, allowance->promised) > allowance->most;
        if (!job->is_over_limit)
            planning->queue.at[kept++] = *request;
    }
    planning->queue.count = kept;
}

/* Each zone plans the jobs that are bound to it, and the grid's plan starts them no sooner. */
static void plan_zones(struct planning *planning, const struct backfill *pass, struct profile *profile)
{
    VEC(struct backfill_request) bound = {0};
    for (size_t zone = 1; zone <= planning->grid->zones; zone++) {
        bound.count = 0;
        vec_each (request, &planning->queue)
            if (((const struct share_job *)request->job)->zone == zone)
                vec_push(&bound, (struct backfill_request){.cores = request->cores,
                                                           .length = request->length,
                                                           .priority = request->priority,
                                                           .arrival = request->arrival,
                                                           .start = request->start,
                                                           .job = request});
        if (!bound.count)
            continue;
        share_profile(planning->grid, zone, profile);
        backfill_pass(pass, profile, bound.at, bound.count);
        vec_each (request, &bound)
            ((struct backfill_request *)request->job)->not_before = request->start;
    }
    vec_free(&bound);
}

/* Likewise for the GPUs, on a profile of their own. */
static void plan_gpus(struct planning *planning, const struct backfill *pass, struct profile *profile)
{
    VEC(struct backfill_request) asking = {0};
    vec_each (request, &planning->queue) {
        const struct share_job *job = request->job;
        if (!job->gpus)
            continue;
        vec_push(&asking, *request);
        vec_last(&asking)->cores = job->gpus;
        vec_last(&asking)->not_before = job->zone ? request->not_before : 0;
        vec_last(&asking)->job = request;
    }
    if (asking.count) {
        share_gpu_profile(planning->grid, profile);
        backfill_pass(pass, profile, asking.at, asking.count);
    }
    vec_each (request, &asking)
        ((struct backfill_request *)request->job)->not_before = request->start;
    vec_free(&asking);
}

static void widen_alike(struct planning *planning, const struct share_job *job, int64_t width)
{
    vec_each (request, &planning->queue) {
        const struct share_job *other = request->job;
        if (hash_needs(other) == hash_needs(job) && other->memory >= job->memory)
            request->cores = max64(request->cores, width);
    }
}

/* Gives hosts to the jobs that are planned for now. Returns false if one of them would take more cores than
 * were planned, so that the plan must be made again. */
static bool start_due_jobs(struct planning *planning)
{
    vec_each (request, &planning->queue) {
        struct share_job *job = request->job;
        if (request->start != planning->grid->now)
            continue;
        int64_t until = profile_end(request->start, request->length);
        int64_t width = pick_free_hosts(planning, job, until, false);
        if (!width) {
            vec_each (candidate, &planning->candidates)
                width += candidate->host->cores;
            width = max64(width + 1, request->cores + 1);
        }
        if (width > request->cores) {
            widen_alike(planning, job, width);
            return false;
        }
        pick_give_all(&planning->candidates, job);
        assert(job->held_cores >= job->cores && job->held_memory >= job->memory);
        assert(job->held_cores <= request->cores); /* or it would take what is planned for others */
        job->until = until;
    }
    return true;
}

static void plan_queue(struct planning *planning, struct profile *profile)
{
    struct share_grid *grid = planning->grid;
    const struct backfill pass = {.policy = grid->policy, .now = grid->now, .plans_all = true};
    backfill_sort(grid->policy, planning->queue.at, planning->queue.count);
    start_in_reservations(planning);
    bool is_exact = false;
    for (int round = 0; !is_exact && round <= MOST_CORRECTIONS; round++) {
        drop_started(planning);
        hold_back_over_limit(planning);
        plan_zones(planning, &pass, profile);
        plan_gpus(planning, &pass, profile);
        share_profile(grid, 0, profile);
        backfill_pass(&pass, profile, planning->queue.at, planning->queue.count);
        is_exact = start_due_jobs(planning);
    }
    bool may_lend = is_exact && (grid->policy == BACKFILL_EASY || grid->policy == BACKFILL_SJBF);
    vec_each (request, &planning->queue) {
        struct share_job *job = request->job;
        const struct share_reservation *own = find_reservation(grid, job);
        job->start = own && own->from > grid->now ? min64(request->start, own->from) : request->start;
        if (may_lend)
            loan_desktops(grid, profile, job, &planning->candidates);
    }
}

void rigid_plan(struct share_grid *grid, struct profile *profile)
{
    struct planning planning = {.grid = grid};
    vec_each (job, &grid->jobs) {
        if (job->held_cores &&
            (job->held_cores < job->cores || job->held_memory < job->memory || job->held_gpus < job->gpus))
            replace_lost_hosts(&planning, job);
        if (job->held_cores && !has_room_for_command(&planning, job))
            end_lease(grid, job);
    }
    build_queue(&planning);
    plan_queue(&planning, profile);
    vec_free(&planning.queue);
    vec_free(&planning.candidates);
    map_free(&planning.footprints);
    profile_free(&planning.spare);
    pool_free(&planning.pool);
}
