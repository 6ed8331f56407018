/* Random jobs, split at random among several engines, against plain C. ENGINE_TEST_SEED picks other jobs. */
#include "random_job.h"
#include "rig.h"
#include "unit.h"

static void split_at_random(struct rig *rig, struct random *random)
{
    int64_t cuts[RIG_MOST_ENGINES + 1] = {0}, blocks = rig->plan->layout.blocks;
    for (int e = 1; e < rig->count; e++)
        cuts[e] = cuts[e - 1] + random_below(random, blocks - cuts[e - 1] + 1);
    cuts[rig->count] = blocks;
    ck_assert_msg(rig_split(rig, cuts), "%s", rig->done.text);
}

static void compare(struct rig *rig, const struct random_job *job)
{
    for (int f = 0; f < job->field_count; f++) {
        const double *got = rig_read(rig, &rig->plan->state, (size_t)f);
        for (int64_t n = 0; n < job->cells * job->fields[f].components; n++)
            if (got[n] != job->fields[f].cells[n])
                ck_abort_msg("f%d[%lld] is %g, not %d, at step %lld of\n%s", f, (long long)n, got[n],
                             job->fields[f].cells[n], (long long)job->step, job->yaml);
    }
    double sum;
    ck_assert_msg(rig_sample(rig, &sum, NULL), "%s", rig->done.text);
    ck_assert_msg(sum == random_job_watched_sum(job), "the monitor is wrong at step %lld of\n%s",
                  (long long)job->step, job->yaml);
}

static void check_job(uint64_t seed, const int64_t *shape, int engines, const int64_t *frames)
{
    const char *offset = getenv("ENGINE_TEST_SEED");
    struct random random = {seed + (offset ? 1000 * strtoull(offset, NULL, 10) : 0)};
    struct rig rig = {0};
    struct random_job *job = random_job_make(&random, shape, &rig.pool);
    ck_assert_msg(rig_start(&rig, job->yaml, engines), "%s\n%s", rig.done.text, job->yaml);
    for (compare(&rig, job); *frames; frames++) {
        ck_assert_msg(rig_frame(&rig, *frames), "%s\n%s", rig.done.text, job->yaml);
        while (job->step < rig.step)
            random_job_step(job);
        compare(&rig, job);
        split_at_random(&rig, &random);
    }
    rig_free(&rig);
}

TEST_ROUNDS(cpu_driver_matches_plain_c, 5)
{
    rig_use_driver(0);
    check_job((uint64_t)_i, NULL, 2 + _i % 2, (int64_t[]){1, 3, 2, 7, 1, 30, 4, 0});
}

TEST_ROUNDS(gpu_driver_matches_plain_c, 3)
{
    rig_use_driver(1);
    check_job(100 + (uint64_t)_i, NULL, 2 + _i % 2, (int64_t[]){1, 3, 2, 7, 12, 0});
}

TEST_ROUNDS(a_field_smaller_than_its_halo, 2)
{
    rig_use_driver(_i);
    check_job(7, (int64_t[]){3, 2, 10}, 1, (int64_t[]){1, 9, 300, 0});
}
