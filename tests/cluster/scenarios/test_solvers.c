/* Loops within a step, series, output by time and `start`. The workers and the client fail any world in which
 * a halo, total, frame or output is not the right one. */
#include "audit/audit.h"
#include "node/member/internal.h"
#include "root/root.h"
#include "scenario.h"

enum { NODES = 4, LONG_LOOP = 300, START = 100000 };
#define TIMEOUT_US (2 * SECOND)

/* A sweep over the cells takes so long on all machines together. */
static struct world *make_grid(int seed, struct recipe recipe, int64_t sweep_us)
{
    struct world *world = world_create((uint64_t)seed, NODES, 1, audit_create());
    world->fanout = 2;
    world->timeout_us = TIMEOUT_US;
    recipe.shape[0] = recipe.shape[1] = recipe.shape[2] = 32;
    recipe.radius = 1;
    recipe.best_steps = 2;
    recipe.checkpoint_every_us = SECOND;
    world->clients->workload = workloads_add(&world->workloads, &recipe);
    world->clients->min_nodes = NODES;
    double speed = (double)world->clients->workload->plan->cells * SECOND / (double)sweep_us / NODES;
    for (size_t i = 0; i < NODES; i++)
        machine_add_device(&world->machines[i], speed);
    return world;
}

static bool has_checkpoint(const struct world *world)
{
    return job_of(world)->checkpoint_step > 0;
}

static struct world *set_going(struct world *world, world_test *until)
{
    for (size_t i = 0; i < NODES; i++)
        machine_start(&world->machines[i]);
    client_start(world->clients);
    await(world, HOUR, until);
    return world;
}

/* Its steps take up to three timeouts. */
static struct world *make_long_loops(int seed)
{
    return make_grid(seed,
                     (struct recipe){.steps = 10,
                                     .monitor_every = 1,
                                     .solver = {.rounds = LONG_LOOP, .adapts = true, .corrects = true}},
                     30 * MILLISECOND);
}

static bool is_amid_loop(const struct world *world)
{
    return has_checkpoint(world) && world->machines[1].workers->legs.taken > LONG_LOOP / 10;
}

static void finish_with_no_loss(struct world *world)
{
    await(world, HOUR, world_is_finished);
    ck_assert(world_steps_redone(world) == 0);
    ck_assert_int_eq(job_of(world)->rollbacks, 0);
    world_free(world);
}

TEST_ROUNDS(a_crash_amid_a_loop_costs_one_rollback, 3)
{
    struct world *world = set_going(make_long_loops(_i), is_amid_loop);
    if (_i == 2)
        worker_crash(world->machines[1].workers);
    else
        machine_crash(_i ? world_root(world) : &world->machines[1]);
    world->injected.any = true;
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(job_of(world)->rollbacks, 1);
    ck_assert_int_eq(audit_of(world)->roots, 1 + (_i == 1));
    world_free(world);
}

TEST_ROUNDS(a_node_or_the_root_leaves_amid_a_loop_and_no_round_is_lost, 2)
{
    struct world *world = set_going(make_long_loops(_i), is_amid_loop);
    struct machine *leaver = _i ? world_root(world) : &world->machines[1];
    machine_leave(leaver);
    world->injected.leaves = true;
    await(world, HOUR, world_is_finished);
    ck_assert(!leaver->member);
    finish_with_no_loss(world);
}

static bool is_paused(const struct world *world)
{
    return job_of(world)->state == JOB_PAUSED;
}

TEST_ROUNDS(a_pause_amid_a_loop_waits_for_the_end_of_a_step, 1)
{
    struct world *world = set_going(make_long_loops(_i), is_amid_loop);
    world->clients->wish = COMMAND_PAUSE;
    await(world, MINUTE, is_paused);
    ck_assert_int_eq(job_of(world)->checkpoint_step, job_of(world)->step);
    world->clients->wish = COMMAND_RESUME;
    finish_with_no_loss(world);
}

static bool has_stepped(const struct world *world)
{
    return job_of(world)->step > 0;
}

static bool any_seems_slow(const struct world *world)
{
    const struct grid *grid = &world_root(world)->member->runtime.root->grid;
    for (size_t i = 0; i < grid->peers->graph->count; i++) {
        const struct device_report *report =
            grid_node_report(grid, grid->peers->graph->nodes[i].id)->device_reports;
        if (report->stall_us || (report->weight > 0 && report->weight < world->machines->workers->speed / 8))
            return true;
    }
    return false;
}

/* The links are too slow to share the job, and a step takes a thousand times as long as a sweep. */
TEST_ROUNDS(a_device_that_is_alone_with_long_loops_is_not_taken_for_slow, 2)
{
    struct world *world = make_grid(_i, (struct recipe){.steps = 40, .solver.rounds = 1000}, MILLISECOND);
    world->network.latency_us = 20 * MILLISECOND;
    set_going(world, has_stepped);
    ck_assert(!world_run(world, MINUTE, any_seems_slow));
    await(world, HOUR, world_is_finished);
    ck_assert_uint_eq(job_of(world)->credits_count, 1);
    finish_with_no_loss(world);
}

/* The audit demands the last good state, and every output up to it. */
TEST_ROUNDS(a_loop_that_runs_out_fails_the_job_once_with_its_cause, 4)
{
    int64_t start = _i & 1 ? START : 0, good_steps = _i & 2 ? 0 : 30;
    struct world *world =
        make_grid(_i,
                  (struct recipe){.steps = start + 50,
                                  .start_step = start,
                                  .monitor_every = 1,
                                  .snapshot_every = 4,
                                  .has_clock = true,
                                  .views_by_time = true,
                                  .solver = {.rounds = 4, .unmet_step = start + good_steps + 1}},
                  20 * MILLISECOND);
    set_going(world, world_is_finished);
    world_run(world, 5 * TIMEOUT_US, NULL);
    ck_assert_int_eq(job_of(world)->state, JOB_FAILED);
    ck_assert_int_eq(job_of(world)->exit_code, EXIT_JOB_FAILED);
    ck_assert_str_eq(job_of(world)->reason, UNMET_TEXT);
    ck_assert_int_eq(job_of(world)->step, start + good_steps);
    ck_assert_int_eq(job_of(world)->rollbacks, 0);
    world_free(world);
}

/* Small frames share chunks, and a large one is cut up. */
static struct world *make_forced(int seed, int64_t copies)
{
    return make_grid(
        seed,
        (struct recipe){.steps = 120,
                        .copies = copies,
                        .series = {{.every = 3, .is_linear = seed & 1, .components = seed & 2 ? 40 : 1}}},
        50 * MILLISECOND);
}

static struct machine *holder_of_last_frame(struct world *world)
{
    const struct plan *plan = world->clients->workload->plan;
    struct array_key array = {.dataset = world->clients->dataset, .series = SERIES_FORCING};
    struct machine *holder = NULL;
    for (size_t i = 0; i < NODES; i++) {
        range_set held = {0};
        disk_list(&world->machines[i].disk, array, &held);
        if (held.count && vec_last(&held)->end == plan->job->forcings->frames * plan->layout.blocks)
            holder = &world->machines[i];
        vec_free(&held);
    }
    ck_assert(holder);
    return holder;
}

TEST_ROUNDS(the_only_holder_of_frames_hands_them_on_before_it_leaves, 4)
{
    struct world *world = set_going(make_forced(_i, 1), has_checkpoint);
    struct machine *holder = holder_of_last_frame(world);
    int64_t supplied = world->clients->chunks_supplied;
    machine_leave(holder);
    world->injected.leaves = true;
    await(world, HOUR, world_is_finished);
    ck_assert(!holder->member);
    ck_assert_int_eq(world->clients->chunks_supplied, supplied);
    finish_with_no_loss(world);
}

TEST_ROUNDS(lost_frames_come_from_their_copy_or_else_from_the_client, 8)
{
    int64_t copies = _i & 4 ? 1 : 2;
    struct world *world = set_going(make_forced(_i, copies), has_checkpoint);
    world_run(world, SECOND, NULL);
    int64_t supplied = world->clients->chunks_supplied;
    machine_cut_power(holder_of_last_frame(world));
    world->injected.any = true;
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(world->clients->chunks_supplied > supplied, copies == 1);
    world_free(world);
}

static bool is_caught(const struct world *world)
{
    return job_of(world)->fresh_starts;
}

static bool runs_again(const struct world *world)
{
    return job_of(world)->state == JOB_RUNNING;
}

TEST_ROUNDS(a_fresh_start_goes_back_to_the_step_that_the_job_started_at, 2)
{
    struct world *world = make_grid(_i,
                                    (struct recipe){.steps = START + 300,
                                                    .start_step = START,
                                                    .snapshot_every = 20,
                                                    .has_clock = true,
                                                    .views_by_time = true,
                                                    .has_initial_views = true,
                                                    .solver.rounds = 2 * (int64_t)_i,
                                                    .series = {{.every = 25, .is_linear = true}}},
                                    50 * MILLISECOND);
    set_going(world, has_checkpoint);
    world->machines[1].workers->defect = (struct defect){.rate = 1};
    world->injected.defective = world->machines[1].workers;
    world->injected.any = true;
    await(world, MINUTE, is_caught);
    await(world, MINUTE, runs_again);
    ck_assert_int_eq(job_of(world)->step, START);
    await(world, HOUR, world_is_finished);
    ck_assert(world->clients->folder.has_results && !world->clients->folder.is_tainted);
    ck_assert_int_gt(job_of(world)->steps_redone, 0);
    ck_assert((double)job_of(world)->steps_redone <= world_steps_redone(world));
    world_free(world);
}

static bool has_fetched_much(const struct world *world)
{
    return job_of(world)->fetched_to > 100 && job_of(world)->checkpoint_step > 100;
}

/* The snapshots' clock has not struck yet, and the other view's fetched frames go with the machines that
 * leave. */
TEST(the_same_command_needs_no_fetched_output_again_while_a_clocked_view_is_not_due)
{
    struct world *world = make_grid(
        1,
        (struct recipe){
            .steps = 600, .view_every = 5, .snapshot_every = 500, .has_clock = true, .views_by_time = true},
        50 * MILLISECOND);
    set_going(world, has_fetched_much);
    world->clients->min_nodes = 0;
    for (size_t i = 1; i < NODES; i++) {
        machine_leave(&world->machines[i]);
        world_run(world, 2 * SECOND, NULL);
    }
    client_submit_again(world->clients, false);
    await(world, HOUR, world_is_finished);
    ck_assert_double_eq(world_steps_redone(world), 0);
    world_free(world);
}

static bool waits_for_checkpoint(const struct world *world)
{
    return strstr(job_of(world)->reason, "part of the checkpoint");
}

TEST_ROUNDS(a_lost_checkpoint_is_awaited_only_as_long_as_the_steps_since_the_start_took, 1)
{
    struct world *world = make_grid(
        _i, (struct recipe){.steps = START + 100, .start_step = START, .copies = 1}, 50 * MILLISECOND);
    set_going(world, has_checkpoint);
    machine_crash(&world->machines[1]);
    world->injected.any = true;
    await(world, MINUTE, waits_for_checkpoint);
    ck_assert(strstr(job_of(world)->reason, "goes back to step 100000"));
    await(world, 2 * TIMEOUT_US, runs_again);
    await(world, HOUR, world_is_finished);
    world_free(world);
}

static bool has_forecast(const struct world *world)
{
    return world->clients->news && world->clients->news->job.has_eta;
}

static bool has_forecast_after_rollback(const struct world *world)
{
    return has_forecast(world) && world->clients->news->job.record.rollbacks;
}

TEST_ROUNDS(a_new_root_foresees_the_end_of_a_job_that_runs_until_a_time, 1)
{
    enum { UNTIL = START + 400 };
    struct world *world = make_grid(_i,
                                    (struct recipe){.steps = UNTIL,
                                                    .start_step = START,
                                                    .monitor_every = 10,
                                                    .until_step = UNTIL,
                                                    .until_by_clock = true,
                                                    .is_endless = true,
                                                    .has_clock = true},
                                    50 * MILLISECOND);
    set_going(world, has_forecast);
    machine_crash(world_root(world));
    world->injected.any = true;
    await(world, MINUTE, has_forecast_after_rollback);
    ck_assert_int_le(llabs(world->clients->news->job.expected_steps - UNTIL), 40);
    await(world, HOUR, world_is_finished);
    world_free(world);
}
