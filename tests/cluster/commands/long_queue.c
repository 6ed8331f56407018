/* A live root with thousands of queued jobs. This figure alone is in real processor time. */
#include "commands/figures.h"
#include "jobtable/row.h"
#include "node/member/internal.h"
#include "root/queue/queue.h"
#include "root/root.h"
#include "sched/batch/backfill.h"

#include <stdio.h>
#include <time.h>

enum { JOBS = 10000, NODES = 128, THREADS = 8, OWNERS_IN_QUEUE = 20, WIDEST_JOB = 256, PASSES = 5 };
#define TARGET_PASS_MS 50.0

static double processor_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return ((double)time.tv_sec * SECOND + (double)time.tv_nsec / 1000) / MILLISECOND;
}

/* Puts a job straight into the root's table: submitting each would take a plan each, and tell every node. */
static void add_job(struct world *world, struct jobs *jobs, int64_t id)
{
    struct job_needs needs = {.cores = id % 10 ? world_spread(world, 1, WIDEST_JOB) : 0,
                              .time_us = world_spread(world, MINUTE, DAY)};
    const struct workload *workload = workloads_add(
        &world->workloads,
        &(struct recipe){.shape = {1, 64, 64}, .steps = 1, .seed = (uint64_t)id, .needs = needs});
    struct error error;
    char owner[16];
    snprintf(owner, sizeof owner, "owner%d", (int)(id % OWNERS_IN_QUEUE));
    struct job_record record = {.job_key = (uint64_t)id,
                                .id = id,
                                .dataset = (uint64_t)id,
                                .created = id,
                                .owner = owner,
                                .spec_hash = workload->spec_hash,
                                .state = JOB_QUEUED,
                                .submitted = machine_wall_ms(world->machines) - JOBS + id};
    struct spec *spec = spec_decode(workload->spec, &error);
    row_set_spec(jobs, row_add(jobs, &record), spec);
    spec_unref(spec);
}

/* Everything that the root does when a job has come or gone. */
static double time_pass(struct member *member)
{
    double began_ms = processor_ms();
    for (int pass = 0; pass < PASSES; pass++) {
        member->runtime.jobs.has_news = true;
        member->runtime.root->queue.participants = 0;
        root_advance(member->runtime.root);
    }
    return (processor_ms() - began_ms) / PASSES;
}

/* Returns how many jobs the answer to `gridctl jobs` gives a planned start. */
static size_t count_planned(const struct member *member)
{
    struct pool pool = {0};
    struct buf *encoded = codec_encode(&status_codec, member_status(member, &pool));
    const struct status *status = codec_decode(&status_codec, encoded->data, encoded->size, &pool);
    size_t planned = 0;
    for (size_t i = 0; status && i < status->jobs_count; i++)
        planned += status->jobs[i].has_start;
    buf_unref(encoded);
    pool_free(&pool);
    return planned;
}

bool figure_long_queue(const struct figure_options *options)
{
    struct world *world =
        world_create(options->seed, options->nodes ? options->nodes : NODES, 0, audit_create());
    for (size_t i = 0; i < world->count; i++) {
        machine_add_device(&world->machines[i], 1e9);
        world->machines[i].devices->threads = THREADS;
        machine_start(&world->machines[i]);
    }
    world_run(world, MINUTE, world_is_one_tree);
    world_run(world, SECOND, NULL);
    struct member *root = world->machines->member;
    for (int64_t id = 1; id <= JOBS; id++)
        add_job(world, &root->runtime.jobs, id);
    bool meets_target = true;
    for (int policy = 0; policy < BACKFILL_POLICY_COUNT; policy++) {
        root->runtime.jobs.accounting.ledger.rules.policy = policy;
        double pass_ms = time_pass(root), began_ms = processor_ms();
        size_t planned = count_planned(root);
        printf("%-12s a pass takes %.1f ms, and a listing with %zu planned starts %.1f ms\n",
               backfill_policy_name((enum backfill_policy)policy), pass_ms, planned,
               processor_ms() - began_ms);
        meets_target &= pass_ms < TARGET_PASS_MS;
    }
    return figure_conclude(world, meets_target);
}
