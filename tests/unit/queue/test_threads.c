/* The scheduler on nodes of several threads. */
#include "base/random.h"
#include "sched/batch/share.h"
#include "unit.h"

enum { MOST_JOBS = 48, THREAD_MEMORY = 100, RESERVE = 50, ADA = 1, BOB = 2 };

/* Hosts point at jobs, so the jobs must not move. */
static struct share_grid make_grid(const int64_t *threads, size_t nodes)
{
    struct share_grid grid = {.now = 1, .zones = 1, .rebalances = true};
    grid.jobs.at = mem_zeroed(grid.jobs.room = MOST_JOBS, sizeof *grid.jobs.at);
    for (size_t n = 0; n < nodes; n++)
        for (int64_t thread = 0; thread < threads[n]; thread++)
            vec_push(&grid.hosts, (struct share_host){.cores = 1,
                                                      .memory = THREAD_MEMORY,
                                                      .node = n + 1,
                                                      .reserve = RESERVE,
                                                      .node_cores = threads[n],
                                                      .command_cores = threads[n],
                                                      .zone = 1,
                                                      .until = PROFILE_NEVER,
                                                      .is_server = true,
                                                      .runs_commands = true});
    return grid;
}

static struct share_job *add_job(struct share_grid *grid, struct share_job job)
{
    job.length = job.length ? job.length : 10;
    job.weight = 1;
    job.arrival = (int64_t)grid->jobs.count;
    job.start = PROFILE_NEVER;
    vec_push(&grid->jobs, job);
    return vec_last(&grid->jobs);
}

static void plan_at(struct share_grid *grid, int64_t now)
{
    grid->now = now;
    share_plan(grid);
    vec_each (host, &grid->hosts)
        host->was = host->job;
}

static int64_t held_on(const struct share_grid *grid, const struct share_job *job, size_t node)
{
    int64_t cores = 0;
    vec_each (host, &grid->hosts)
        cores += host->job == job && host->node == node;
    return cores;
}

TEST(a_job_takes_its_threads_from_the_smallest_node_that_has_them_all)
{
    struct share_grid grid = make_grid((int64_t[]){2, 8, 2, 6}, 4);
    const struct share_job *four = add_job(&grid, (struct share_job){.cores = 4});
    const struct share_job *ten = add_job(&grid, (struct share_job){.cores = 10});
    const struct share_job *elastic = add_job(&grid, (struct share_job){0});
    plan_at(&grid, 1);
    ck_assert(four->held_cores == 4 && held_on(&grid, four, 4) == 4);
    ck_assert(ten->held_cores == 10 && held_on(&grid, ten, 2) == 8);
    ck_assert_int_eq(elastic->held_cores, 4);
    share_free(&grid);
}

TEST(memory_comes_with_threads_and_each_worker_takes_some)
{
    struct share_grid grid = make_grid((int64_t[]){4}, 1);
    const struct share_job *large = add_job(&grid, (struct share_job){.cores = 1, .memory = 160});
    const struct share_job *second = add_job(&grid, (struct share_job){.cores = 1, .memory = 60});
    const struct share_job *small = add_job(&grid, (struct share_job){.cores = 1, .memory = 50});
    plan_at(&grid, 1);
    ck_assert(large->held_cores == 3 && small->held_cores == 1 && second->start == 11);
    share_free(&grid);
}

TEST(gpus_go_to_the_jobs_that_ask_for_them_one_after_another)
{
    struct share_grid grid = make_grid((int64_t[]){8, 4}, 2);
    vec_last(&grid.hosts)->gpus = 1;
    const struct share_job *plain = add_job(&grid, (struct share_job){.cores = 4});
    const struct share_job *first = add_job(&grid, (struct share_job){.cores = 1, .gpus = 1});
    const struct share_job *second = add_job(&grid, (struct share_job){.cores = 1, .gpus = 1});
    const struct share_job *behind = add_job(&grid, (struct share_job){.cores = 7, .length = 100});
    plan_at(&grid, 1);
    ck_assert(!plain->held_gpus && first->held_gpus == 1 && first->held_cores == 1);
    ck_assert(second->start == 11 && behind->held_cores == 7);
    share_free(&grid);
}

TEST(two_elastic_simulations_take_turns_on_a_node_but_a_flow_joins_one)
{
    struct share_grid grid = make_grid((int64_t[]){8}, 1);
    const struct share_job *first = add_job(&grid, (struct share_job){0});
    const struct share_job *second = add_job(&grid, (struct share_job){0});
    plan_at(&grid, 1);
    ck_assert(first->held_cores == 8 && second->start == 11);
    struct share_job *flow = add_job(&grid, (struct share_job){.has_commands = true, .useful_cores = 1});
    plan_at(&grid, 2);
    ck_assert(first->held_cores == 7 && flow->held_cores == 1);
    flow->useful_cores = 100;
    plan_at(&grid, 3);
    ck_assert(first->held_cores == 4 && flow->held_cores == 4);
    share_free(&grid);
}

TEST(a_flow_gets_room_on_one_node_for_a_command_that_is_wider_than_its_cores)
{
    struct share_grid grid = make_grid((int64_t[]){2, 4}, 2);
    struct share_job *flow = add_job(&grid, (struct share_job){.cores = 2, .has_commands = true});
    plan_at(&grid, 1);
    ck_assert_int_eq(held_on(&grid, flow, 1), 2);
    flow->command.cores = 3;
    plan_at(&grid, 2);
    ck_assert(flow->held_cores == 3 && held_on(&grid, flow, 2) == 3);
    share_free(&grid);
}

TEST_ROUNDS(a_newcomer_avoids_a_node_that_commands_fill, 2)
{
    struct share_grid grid = make_grid((int64_t[]){4, 2, 2}, 3);
    add_job(&grid, (struct share_job){.has_commands = true});
    plan_at(&grid, 1);
    vec_each (host, &grid.hosts)
        host->is_busy = host->node > 1;
    const struct share_job *newcomer = add_job(&grid, (struct share_job){.cores = _i, .has_commands = true});
    plan_at(&grid, 2);
    ck_assert_int_ge(held_on(&grid, newcomer, 1), 1);
    share_free(&grid);
}

TEST_ROUNDS(two_reservations_of_one_core_both_run, 2)
{
    struct share_grid grid = make_grid((int64_t[]){2}, 1);
    vec_push(&grid.reservations, (struct share_reservation){ADA, 1, 0, 100});
    vec_push(&grid.reservations, (struct share_reservation){BOB, 1, 0, 100});
    const struct share_job *adas = add_job(&grid, (struct share_job){.cores = _i, .owner = ADA});
    plan_at(&grid, 1);
    const struct share_job *bobs = add_job(&grid, (struct share_job){.cores = _i, .owner = BOB});
    plan_at(&grid, 2);
    ck_assert(adas->held_cores == 1 && bobs->held_cores == 1);
    share_free(&grid);
}

TEST(an_owner_at_the_limit_leaves_the_rest_to_others)
{
    struct share_grid grid = make_grid((int64_t[]){16}, 1);
    struct share_allowance ada = {.most = 4}, bob = {.most = 4};
    add_job(&grid, (struct share_job){.cores = 3, .allowance = &ada});
    const struct share_job *held_back = add_job(&grid, (struct share_job){.cores = 2, .allowance = &ada});
    const struct share_job *elastic = add_job(&grid, (struct share_job){.allowance = &bob});
    plan_at(&grid, 1);
    ck_assert(held_back->is_over_limit && held_back->start == PROFILE_NEVER && ada.held == 3);
    ck_assert_int_eq(elastic->held_cores, 4);
    share_free(&grid);
}

static void add_random_job(struct share_grid *grid, struct random *random, struct share_allowance *allowances)
{
    struct share_job job = {.owner = (uint64_t)(ADA + random_below(random, 2))};
    job.allowance = allowances ? &allowances[job.owner - ADA] : NULL;
    job.cores = random_below(random, 3) ? 1 + random_below(random, 6) : 0;
    job.memory = random_below(random, 150);
    job.gpus = job.cores && !random_below(random, 5);
    job.has_commands = !random_below(random, 4);
    job.useful_cores = job.has_commands ? 1 + random_below(random, 8) : 0;
    job.length = 1 + random_below(random, 20);
    add_job(grid, job);
}

/* Every change of an elastic job's threads stops it, so a plan must not change by itself. */
static void check_plan_settles(struct share_grid *grid)
{
    for (int round = 0; round < 3; round++)
        plan_at(grid, grid->now);
    share_plan(grid);
    vec_each (host, &grid->hosts)
        ck_assert(host->job == host->was);
}

TEST_ROUNDS(plans_settle_keep_limits_and_start_every_job, 16)
{
    struct random random = {(uint64_t)_i};
    struct share_allowance allowances[] = {{.most = 9}, {.most = 9}};
    struct share_grid grid =
        make_grid((int64_t[]){2 + random_below(&random, 7), 1, 2 + random_below(&random, 7), 6}, 4);
    vec_last(&grid.hosts)->gpus = 1;
    grid.policy = (enum backfill_policy)(_i % BACKFILL_POLICY_COUNT);
    vec_push(&grid.reservations, (struct share_reservation){ADA, 3, 60, 90});
    for (int64_t now = 1; now < 600; now++) {
        vec_each (job, &grid.jobs)
            if (job->held_cores && job->until <= now)
                *job =
                    (struct share_job){.length = 1, .arrival = job->arrival, .is_stalled = true, .zone = 2};
        if (grid.jobs.count < MOST_JOBS && !random_below(&random, 3))
            add_random_job(&grid, &random, _i < 8 ? allowances : NULL);
        check_plan_settles(&grid);
        ck_assert(allowances[0].held <= 9 && allowances[1].held <= 9);
        vec_each (job, &grid.jobs)
            ck_assert(job->start != now || job->held_gpus >= job->gpus);
    }
    vec_each (job, &grid.jobs)
        ck_assert(job->is_stalled);
    share_free(&grid);
}
