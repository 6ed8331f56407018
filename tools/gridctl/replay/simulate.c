#include "gridctl/replay/simulate.h"

#include "base/map.h"
#include "sched/batch/fairshare.h"

#include <assert.h>
#include <math.h>

/* Shorter jobs count as this long in the slowdown, which they would otherwise rule. */
enum { SLOWDOWN_FLOOR_S = 10, WINDOW_S = 24 * 3600 };

struct machine {
    struct swf *log;
    struct backfill pass;
    size_t arrived;
    VEC(struct backfill_request) queue;
    /* So many at the head of the queue need no new plan. A conservative start can only move when a job ends
     * before its estimate. */
    size_t settled;
    VEC(struct swf_job *) running;
    struct profile busy, plan; /* with the running jobs until their estimated ends; and with the queue too */

    struct fairshare_rules rules;
    struct pool pool;
    struct map accounts; /* by user */
    struct fairshare_account everyone;
};

static struct fairshare_account *account_of(struct machine *machine, const struct swf_job *job)
{
    if (!map_get(&machine->accounts, (uint64_t)job->user))
        map_put(&machine->accounts, (uint64_t)job->user,
                pool_alloc(&machine->pool, 1, sizeof(struct fairshare_account)));
    return map_get(&machine->accounts, (uint64_t)job->user);
}

static void share_fairly(struct machine *machine)
{
    const struct fairshare_rules *rules = &machine->rules;
    int64_t now = machine->pass.now;
    vec_each (request, &machine->queue)
        account_of(machine, request->job);
    double total = fairshare_usage(rules, &machine->everyone, now);
    vec_each (request, &machine->queue) {
        const struct swf_job *job = request->job;
        double usage = fairshare_usage(rules, account_of(machine, job), now);
        request->priority = fairshare_priority(
            rules, (struct fairshare_standing){.target = 1.0 / (double)machine->accounts.count,
                                               .share = total > 0 ? usage / total : 0,
                                               .priority = 0,
                                               .waited = now - job->submit});
    }
}

static void charge_running(struct machine *machine, int64_t until)
{
    vec_each (job, &machine->running) {
        double cores = (double)(*job)->cores;
        fairshare_charge(&machine->rules, account_of(machine, *job), machine->pass.now, until, cores);
        fairshare_charge(&machine->rules, &machine->everyone, machine->pass.now, until, cores);
    }
}

static int64_t next_event(const struct machine *machine)
{
    const struct swf *log = machine->log;
    int64_t next = machine->arrived < log->jobs.count ? log->jobs.at[machine->arrived].submit : PROFILE_NEVER;
    vec_each (job, &machine->running)
        next = min64(next, (*job)->start + (*job)->run);
    return next;
}

static void end_and_admit(struct machine *machine)
{
    for (size_t i = machine->running.count; i-- > 0;) {
        const struct swf_job *job = machine->running.at[i];
        if (job->start + job->run <= machine->pass.now) {
            profile_release(&machine->busy, job->start, job->cores, job->estimate);
            machine->settled = job->run < job->estimate ? 0 : machine->settled;
            machine->running.at[i] = machine->running.at[--machine->running.count];
        }
    }
    for (; machine->arrived < machine->log->jobs.count; machine->arrived++) {
        struct swf_job *job = &machine->log->jobs.at[machine->arrived];
        if (job->submit > machine->pass.now)
            break;
        vec_push(&machine->queue, (struct backfill_request){.cores = job->cores,
                                                            .length = job->estimate,
                                                            .priority = 0,
                                                            .arrival = (int64_t)machine->arrived,
                                                            .start = PROFILE_NEVER,
                                                            .job = job});
    }
}

static void start_jobs(struct machine *machine)
{
    size_t settled = machine->settled;
    if (!settled)
        profile_copy(&machine->plan, &machine->busy);
    if (settled < machine->queue.count)
        backfill_pass(&machine->pass, &machine->plan, machine->queue.at + settled,
                      machine->queue.count - settled);
    size_t kept = 0;
    vec_each (request, &machine->queue) {
        struct swf_job *job = request->job;
        if (request->start != machine->pass.now) {
            machine->queue.at[kept++] = *request;
            continue;
        }
        job->start = request->start;
        profile_reserve(&machine->busy, job->start, job->cores, job->estimate);
        assert(job->start >= job->submit && profile_free_at(&machine->busy, job->start) >= 0);
        vec_push(&machine->running, job);
    }
    machine->queue.count = kept;
    machine->settled = machine->pass.policy == BACKFILL_CONSERVATIVE ? kept : 0;
}

static struct log_metrics measure(const struct swf *log)
{
    struct log_metrics result = {0};
    double work = 0;
    vec_each (job, &log->jobs) {
        int64_t wait = job->start - job->submit;
        result.sum_wait_s = profile_end(result.sum_wait_s, wait);
        result.max_wait_s = max64(result.max_wait_s, wait);
        result.makespan_s = max64(result.makespan_s, job->start + job->run - log->jobs.at[0].submit);
        result.mean_bsld += fmax(1, (double)(wait + job->run) / (double)max64(job->run, SLOWDOWN_FLOOR_S));
        work += (double)job->run * (double)job->cores;
    }
    if (log->jobs.count) {
        result.mean_bsld /= (double)log->jobs.count;
        result.utilisation = work / (double)result.makespan_s / (double)log->cores;
    }
    return result;
}

struct log_metrics simulate_log(struct swf *log, enum backfill_policy policy, bool fairshare)
{
    struct machine machine = {.log = log, .pass = {.policy = policy}, .rules = fairshare_rules(WINDOW_S)};
    profile_reset(&machine.busy, log->cores);
    for (int64_t next; (next = next_event(&machine)) != PROFILE_NEVER;) {
        if (fairshare)
            charge_running(&machine, next);
        machine.pass.now = next;
        end_and_admit(&machine);
        if (fairshare)
            share_fairly(&machine);
        start_jobs(&machine);
    }
    assert(!machine.queue.count &&
           machine.busy.steps.count == 1); /* all have run, and gave their cores back */
    vec_free(&machine.queue);
    vec_free(&machine.running);
    profile_free(&machine.busy);
    profile_free(&machine.plan);
    map_free(&machine.accounts);
    pool_free(&machine.pool);
    return measure(log);
}
