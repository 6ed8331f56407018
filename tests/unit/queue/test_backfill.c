#include "base/random.h"
#include "gridctl/replay/simulate.h"
#include "sched/batch/fairshare.h"
#include "unit.h"

#include <inttypes.h>

enum { CORES = 16 };

static void add_row(struct swf *log, int64_t submit, int64_t run, int64_t cores, int64_t estimate,
                    int64_t user)
{
    char *row = mem_format("1 %" PRId64 " -1 %" PRId64 " %" PRId64 " -1 -1 -1 %" PRId64 " -1 1 %" PRId64
                           " 1 1 1 1 -1 -1\r\n",
                           submit, run, cores, estimate, user);
    swf_add_line(log, row);
    free(row);
}

TEST(bad_rows_are_counted_and_the_first_are_named)
{
    struct swf log = {0};
    add_row(&log, 0, 10, 5, 10, 1);
    swf_add_line(&log, " ; maxprocs: 4\n");
    swf_add_line(&log, "\n");
    swf_add_line(&log, "1 2 3\n");
    swf_add_line(&log, "1 nan 0 5 1 -1 -1 1 5 -1 1 1 1 1 1 1 -1 -1");
    for (int i = 0; i < 4; i++)
        add_row(&log, 0, 0, 1, 10, 1);
    add_row(&log, 7, 99, 2, 10, 1);
    add_row(&log, 3, 99, 2, -1, 1);
    ck_assert(swf_finish(&log));
    ck_assert_int_eq(log.dropped, 7);
    const int64_t lines[SWF_NAMED_ROWS] = {1, 4, 5, 6, 7};
    for (int i = 0; i < SWF_NAMED_ROWS; i++)
        ck_assert_int_eq(log.first_dropped[i].line, lines[i]);
    ck_assert_uint_eq(log.jobs.count, 2);
    ck_assert_int_eq(log.jobs.at[0].estimate, 99);
    ck_assert_int_eq(log.jobs.at[1].run, 10);
    swf_free(&log);
}

TEST_ROUNDS(each_policy_lets_other_jobs_pass, BACKFILL_POLICY_COUNT)
{
    /* On 4 cores. The fourth would delay only the third; the last two vie for one gap. */
    const int64_t cores[] = {3, 2, 4, 1, 1, 1}, lengths[] = {10, 10, 10, 30, 9, 5};
    const int64_t starts[BACKFILL_POLICY_COUNT][COUNT_OF(cores)] = {
        [BACKFILL_EASY] = {0, 10, 30, 0, 10, 19},
        [BACKFILL_SJBF] = {0, 10, 20, 30, 5, 0},
        [BACKFILL_CONSERVATIVE] = {0, 10, 20, 30, 0, 9},
        [BACKFILL_FCFS] = {0, 10, 20, 30, 30, 30},
    };
    struct swf log = {.cores = 4};
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        add_row(&log, 0, lengths[i], cores[i], lengths[i], 1);
    swf_finish(&log);
    simulate_log(&log, (enum backfill_policy)_i, false);
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        ck_assert_msg(log.jobs.at[i].start == starts[_i][i], "job %zu starts at %" PRId64, i,
                      log.jobs.at[i].start);
    swf_free(&log);
}

TEST_ROUNDS(capacity_is_never_exceeded, 40)
{
    struct random random = {(uint64_t)_i};
    struct swf log = {.cores = CORES};
    for (int i = 0; i < 200; i++) {
        int64_t submit = random_below(&random, 4000), run = 1 + random_below(&random, 100);
        int64_t cores = 1 + random_below(&random, CORES);
        add_row(&log, submit, run, cores, 1 + random_below(&random, 300), i % 5);
    }
    swf_finish(&log);
    simulate_log(&log, (enum backfill_policy)(_i % BACKFILL_POLICY_COUNT), _i >= 20);
    vec_each (job, &log.jobs) {
        int64_t busy = 0;
        vec_each (other, &log.jobs)
            busy += other->start <= job->start && job->start < other->start + other->run ? other->cores : 0;
        ck_assert(job->start >= job->submit && busy <= CORES);
    }
    swf_free(&log);
}

static struct backfill_request draw_request(struct random *random, int64_t arrival)
{
    int64_t cores = 1 + random_below(random, CORES);
    return (struct backfill_request){cores, 1 + random_below(random, 30), 0, arrival, PROFILE_NEVER};
}

/* The conservative policy makes a promise to every job, and the others to the first that waits. */
TEST_ROUNDS(backfill_never_delays_a_promised_start, 40)
{
    enum { TICKS = 300 };
    struct random random = {(uint64_t)_i};
    struct backfill pass = {(enum backfill_policy)(_i % BACKFILL_POLICY_COUNT)};
    struct profile busy = {0}, plan = {0};
    VEC(struct backfill_request) queue = {0}, running = {0};
    int64_t promises[TICKS];
    profile_reset(&busy, CORES);
    for (; pass.now < TICKS; pass.now++) {
        promises[pass.now] = PROFILE_NEVER;
        if (!random_below(&random, 4))
            vec_push(&queue, draw_request(&random, pass.now));
        if (pass.policy == BACKFILL_CONSERVATIVE)
            vec_each (request, &queue)
                request->priority = random_unit(&random);
        if (running.count && !random_below(&random, 5)) {
            profile_release(&busy, vec_last(&running)->start, vec_last(&running)->cores,
                            vec_last(&running)->length);
            running.count--;
        }
        profile_copy(&plan, &busy);
        backfill_pass(&pass, &plan, queue.at, queue.count);
        for (size_t i = queue.count; i-- > 0;) {
            struct backfill_request request = queue.at[i];
            ck_assert_int_le(request.start, promises[request.arrival]);
            promises[request.arrival] = request.start;
            if (request.start == pass.now) {
                profile_reserve(&busy, pass.now, request.cores, request.length);
                vec_push(&running, request);
                vec_remove(&queue, i);
            }
        }
    }
    vec_free(&queue);
    vec_free(&running);
    profile_free(&busy);
    profile_free(&plan);
}

TEST_ROUNDS(the_short_cut_for_long_queues_changes_no_start, 5)
{
    enum { JOBS = 1000 };
    struct random random = {(uint64_t)_i};
    struct backfill_request queue[JOBS];
    struct profile profile = {0};
    for (int64_t i = 0; i < JOBS; i++)
        queue[i] = draw_request(&random, i);
    profile_reset(&profile, CORES);
    backfill_pass(&(struct backfill){BACKFILL_CONSERVATIVE, 50}, &profile, queue, JOBS);
    profile_reset(&profile, CORES);
    for (const struct backfill_request *request = queue; request < queue + JOBS; request++) {
        ck_assert_int_eq(request->start, profile_earliest(&profile, 50, request->cores, request->length));
        profile_reserve(&profile, request->start, request->cores, request->length);
    }
    profile_free(&profile);
}

TEST(usage_is_split_at_window_edges_and_decays)
{
    const struct fairshare_rules rules = {10, 0.5};
    struct fairshare_account own = {0}, all = {0};
    fairshare_charge(&rules, &own, 0, 10, 4);
    fairshare_charge(&rules, &own, 20, 25, 6);
    fairshare_charge(&rules, &all, 0, 30, 8);
    fairshare_charge(&rules, &all, 5, 10, 8);
    fairshare_charge(&rules, &all, 20, 30, 2);
    ck_assert_double_eq(fairshare_usage(&rules, &own, 29), 40);
    ck_assert_double_eq(fairshare_usage(&rules, &all, 29), 170);
    ck_assert_double_eq(fairshare_usage(&rules, &own, 30), 20);
    ck_assert_double_eq(fairshare_usage(&rules, &own, 90), 0);
    fairshare_merge(&own, &all);
    fairshare_merge(&own, &all);
    ck_assert_double_eq(fairshare_usage(&rules, &own, 29), 170);
}

TEST(waiting_outweighs_any_share_and_priority_in_the_end)
{
    const struct fairshare_rules rules = fairshare_rules(100);
    double favoured = fairshare_priority(&rules, (struct fairshare_standing){1, 0, INT32_MAX, 0});
    ck_assert_double_lt(fairshare_priority(&rules, (struct fairshare_standing){0, 1, INT32_MIN, 0}),
                        favoured);
    ck_assert_double_gt(fairshare_priority(&rules, (struct fairshare_standing){0, 1, INT32_MIN, 1601}),
                        favoured);
}

TEST(fair_share_lets_a_light_user_pass_a_heavy_one)
{
    struct swf log = {.cores = 1};
    for (int i = 0; i < 10; i++)
        add_row(&log, 0, 100, 1, 100, 1);
    add_row(&log, 1, 100, 1, 100, 2);
    swf_finish(&log);
    simulate_log(&log, BACKFILL_EASY, false);
    ck_assert_int_eq(vec_last(&log.jobs)->start, 1000);
    simulate_log(&log, BACKFILL_EASY, true);
    ck_assert_int_eq(vec_last(&log.jobs)->start, 100);
    swf_free(&log);
}
