/* Devices that compute wrongly. The audit of the simulator fails any world in which a sound one is barred, or
 * a client ends up with wrong cells once the defective one is caught. */
#include "audit/audit.h"
#include "node/member/internal.h"
#include "root/root.h"
#include "root/state/bars.h"
#include "scenario.h"

enum { STEPS = 1200 };
#define STEP_US (50 * MILLISECOND) /* on all machines together */

static struct world *make_grid_for(size_t clients, int seed, size_t count, enum verify_level verify)
{
    struct world *world = world_create((uint64_t)seed, count, clients, audit_create());
    world->fanout = 2;
    world->timeout_us = 2 * SECOND;
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {64, 64, 64},
                                                          .steps = STEPS,
                                                          .radius = 1,
                                                          .has_input = true,
                                                          .monitor_every = 10,
                                                          .feeds_kernel = seed % 2,
                                                          .snapshot_every = 50,
                                                          .checkpoint_every_us = 2 * SECOND,
                                                          .best_steps = 2,
                                                          .compile_us = 50 * MILLISECOND,
                                                          .verify = verify});
    for (size_t i = 0; i < count; i++)
        machine_add_device(&world->machines[i],
                           (double)world->clients->workload->plan->cells * SECOND / STEP_US / (double)count);
    return world;
}

static struct world *make_grid(int seed, size_t count, enum verify_level verify)
{
    return make_grid_for(1, seed, count, verify);
}

static bool has_fetched_snapshot(const struct world *world)
{
    return job_of(world)->fetched_to > 50 && job_of(world)->checkpoint_step > 0;
}

/* Machines beyond `running` stay off. */
static struct world *set_going(struct world *world, size_t running)
{
    for (size_t i = 0; i < running; i++)
        machine_start(&world->machines[i]);
    world->clients->min_nodes = (int64_t)running;
    client_start(world->clients);
    await(world, HOUR, has_fetched_snapshot);
    return world;
}

static struct worker *spoil(struct world *world, size_t machine, struct defect defect)
{
    struct worker *worker = world->machines[machine].workers;
    worker->defect = defect;
    world->injected.defective = worker;
    world->injected.any = true;
    return worker;
}

static bool is_caught(const struct world *world)
{
    return audit_of(world)->barred_for;
}

static void finish_rightly(struct world *world)
{
    await(world, HOUR, world_is_finished);
    ck_assert(world->clients->folder.has_results);
    ck_assert(!world->clients->folder.is_tainted);
}

static int count_events(const struct world *world, const char *kind)
{
    struct pool pool = {0};
    int count = 0;
    vec_each (page, &world->machines->member->runtime.jobs.history.shelves[SHELF_EVENTS].pages) {
        struct bytes rest = frames_of(&(*page)->frames);
        for (struct frame frame; frames_next(&rest, &frame);) {
            const struct job_event *event =
                codec_decode(&job_event_codec, frame.record.data, frame.record.size, &pool);
            count += !strcmp(event->kind, kind);
        }
    }
    pool_free(&pool);
    return count;
}

static bool folder_is_tainted(const struct world *world)
{
    return world->clients->folder.is_tainted;
}

static bool has_passed_two_audits(const struct world *world)
{
    return job_of(world)->audits >= 2;
}

static bool spoiled_arrays_are_gone(const struct world *world)
{
    vec_each (replicas, &world_root(world)->member->runtime.root->grid.catalog.all)
        if ((*replicas)->array.dataset != job_of(world)->dataset && (*replicas)->array.series != SERIES_INPUT)
            return false;
    return true;
}

/* It passes some audits first, while its errors reach checkpoints and the user's folder. */
TEST_ROUNDS(a_device_that_errs_now_and_then_is_barred_and_all_that_it_has_spoiled_is_replaced, 6)
{
    size_t count = 2 + (size_t)_i / 2;
    struct world *world = set_going(make_grid(_i, count, VERIFY_SAMPLE), count);
    struct worker *defective =
        spoil(world, (size_t)_i % count, (struct defect){.rate = 1, .is_one_flip = true});
    await(world, MINUTE, folder_is_tainted);
    await(world, MINUTE, has_passed_two_audits);
    defective->defect = (struct defect){.rate = 0.3, .errors = 1};
    await(world, MINUTE, is_caught);
    ck_assert_int_eq(job_of(world)->fresh_starts, 1);
    await(world, MINUTE, spoiled_arrays_are_gone);
    await(world, MINUTE, has_fetched_snapshot);
    ck_assert_int_eq(defective->cells, 0);
    finish_rightly(world);
    world_free(world);
}

static struct client *submit_another(struct world *world, size_t index, enum verify_level verify)
{
    struct client *client = &world->clients[index];
    struct recipe recipe = world->clients->workload->recipe;
    recipe.seed += index;
    recipe.verify = verify;
    client->workload = workloads_add(&world->workloads, &recipe);
    client_start(client);
    return client;
}

static const struct job_record *record_of(const struct world *world, const struct client *client)
{
    return machine_record(world_root(world), client->job_key);
}

/* The first job is paused with wrong cells in its checkpoint, and the second catches the device. */
TEST_ROUNDS(other_unfinished_jobs_that_a_caught_device_has_worked_on_start_again, 2)
{
    struct world *world = make_grid_for(2, 1, 3, _i ? VERIFY_OFF : VERIFY_SAMPLE);
    set_going(world, 3);
    struct worker *defective = spoil(world, 1, (struct defect){.rate = 1, .is_one_flip = true});
    await(world, MINUTE, folder_is_tainted);
    world->clients->wish = COMMAND_PAUSE;
    world_run(world, 5 * SECOND, NULL);
    ck_assert_int_eq(job_of(world)->state, JOB_PAUSED);
    const struct client *second = submit_another(world, 1, VERIFY_SAMPLE);
    defective->defect = (struct defect){.rate = 0.3, .errors = 1};
    await(world, MINUTE, is_caught);
    world_run(world, SECOND, NULL);
    ck_assert_int_eq(record_of(world, second)->fresh_starts, 1);
    ck_assert_int_eq(job_of(world)->fresh_starts, !_i);
    ck_assert_int_eq(job_of(world)->checkpoint_step < 0, !_i);
    ck_assert_str_eq(world->violation, "");
    world_free(world);
}

/* The heir waits for more nodes than there are, so it has computed nothing itself. */
TEST(so_does_a_job_that_carries_on_from_one_that_the_device_has_worked_on)
{
    struct world *world = set_going(make_grid_for(3, 1, 3, VERIFY_SAMPLE), 3);
    await(world, HOUR, world_is_finished);
    struct client *heir = &world->clients[1];
    struct recipe recipe = world->clients->workload->recipe;
    recipe.steps *= 2;
    heir->workload = workloads_add(&world->workloads, &recipe);
    heir->owner = "grace";
    heir->min_nodes = 4;
    client_start(heir);
    world_run(world, SECOND, NULL);
    ck_assert_int_eq(record_of(world, heir)->checkpoint_step, STEPS);
    ck_assert_int_eq(record_of(world, heir)->credits_count, 0);
    submit_another(world, 2, VERIFY_SAMPLE);
    spoil(world, 1, (struct defect){.rate = 0.3, .errors = 1});
    await(world, 5 * MINUTE, is_caught);
    world_run(world, SECOND, NULL);
    ck_assert_int_eq(record_of(world, heir)->fresh_starts, 1);
    ck_assert_int_lt(record_of(world, heir)->checkpoint_step, 0);
    ck_assert_str_eq(world->violation, "");
    world_free(world);
}

TEST_ROUNDS(two_others_outvote_a_device_that_always_errs_alike, 3)
{
    struct world *world = set_going(make_grid(_i, 3, _i ? VERIFY_SAMPLE : VERIFY_FULL), 3);
    spoil(world, (size_t)_i, (struct defect){.rate = 1, .errs_alike = true});
    await(world, 20 * SECOND, is_caught);
    finish_rightly(world);
    world_free(world);
}

static bool has_failed(const struct world *world)
{
    return job_of(world)->state == JOB_FAILED;
}

TEST_ROUNDS(a_tie_bars_nobody_until_a_third_device_comes, 2)
{
    struct world *world = set_going(make_grid(_i, 3, VERIFY_SAMPLE), 2);
    spoil(world, (size_t)_i, (struct defect){.rate = 1, .errs_alike = true});
    await(world, 20 * SECOND, has_failed);
    ck_assert(!is_caught(world));
    ck_assert_ptr_nonnull(strstr(job_of(world)->reason, world->machines[0].host.name));
    ck_assert_ptr_nonnull(strstr(job_of(world)->reason, world->machines[1].host.name));
    machine_start(&world->machines[2]);
    await(world, MINUTE, is_caught);
    finish_rightly(world);
    world_free(world);
}

/* They are too slow to be given blocks. */
static struct world *grid_with_spares(int seed)
{
    struct world *world = make_grid(seed, 3, VERIFY_SAMPLE);
    world->machines[0].workers[0].speed *= 3;
    for (size_t i = 1; i < world->count; i++)
        world->machines[i].workers[0].speed /= 100;
    set_going(world, 3);
    ck_assert_int_eq(world->machines[0].workers[0].cells, world->clients->workload->plan->cells);
    return world;
}

TEST_ROUNDS(devices_with_no_blocks_judge_one_that_works_alone, 2)
{
    struct world *world = grid_with_spares(_i);
    spoil(world, 0, (struct defect){.rate = 1, .errs_alike = true});
    await(world, MINUTE, is_caught);
    world_free(world);
}

TEST(a_judge_that_errs_but_has_had_no_blocks_costs_no_fresh_start)
{
    struct world *world = grid_with_spares(0);
    size_t judge = 1;
    while (!world->machines[1].workers[0].aside && !world->machines[2].workers[0].aside)
        ck_assert(!world_run(world, SECOND, world_is_finished) && !*world->violation);
    judge += !world->machines[1].workers[0].aside;
    spoil(world, judge, (struct defect){.rate = 1});
    await(world, MINUTE, is_caught);
    finish_rightly(world);
    ck_assert_int_eq(job_of(world)->fresh_starts, 0);
    world_free(world);
}

static bool has_no_healthy_device(const struct world *world)
{
    return job_of(world)->state == JOB_WAITING && strstr(job_of(world)->reason, "no healthy device");
}

TEST_ROUNDS(a_lone_device_catches_itself_and_stays_barred_until_it_is_trusted, 2)
{
    struct world *world = set_going(make_grid(_i, 1, VERIFY_SAMPLE), 1);
    struct worker *defective = spoil(world, 0, (struct defect){.rate = 0.5});
    await(world, MINUTE, has_no_healthy_device);
    defective->defect.rate = 0;
    machine_cut_power(world->machines);
    machine_start(world->machines);
    world_run(world, 10 * SECOND, NULL);
    ck_assert(has_no_healthy_device(world));
    ck_assert(bars_lift(&world->machines->member->runtime.root->grid, world->machines->host.name,
                        &(struct error){0}));
    finish_rightly(world);
    world_free(world);
}

TEST_ROUNDS(a_bar_and_a_fresh_start_outlast_their_root, 3)
{
    struct world *world = set_going(make_grid(_i, 4, VERIFY_SAMPLE), 4);
    struct worker *defective = spoil(world, 1 + (size_t)_i, (struct defect){.rate = 1});
    await(world, MINUTE, is_caught);
    int64_t errors = defective->defect.errors;
    world_run(world, 20 * MILLISECOND, NULL);
    machine_crash(world_root(world));
    finish_rightly(world);
    ck_assert_int_eq(audit_of(world)->roots, 2);
    ck_assert_int_eq(job_of(world)->fresh_starts, 1);
    ck_assert_int_le(defective->defect.errors, errors + 4); /* what it had been given already */
    world_free(world);
}

TEST_ROUNDS(verify_full_catches_one_flip_and_goes_back_one_checkpoint, 3)
{
    struct world *world = set_going(make_grid(_i, 3, VERIFY_FULL), 3);
    world_run(world, _i * (700 * MILLISECOND), NULL);
    struct worker *defective = spoil(world, (size_t)_i, (struct defect){.rate = 1, .is_one_flip = true});
    await(world, SECOND, is_caught);
    finish_rightly(world);
    ck_assert_int_eq(defective->defect.errors, 1);
    ck_assert_int_eq(job_of(world)->fresh_starts, 0);
    ck_assert_int_eq(job_of(world)->rollbacks, 1);
    world_free(world);
}

/* In the first round, one block with its neighbours is more than a judge has room for. */
TEST_ROUNDS(an_audit_counts_only_if_its_samples_were_computed_again, 2)
{
    struct world *world = make_grid(_i, 1, VERIFY_SAMPLE);
    struct recipe recipe = world->clients->workload->recipe;
    recipe.components = 19;
    recipe.radius = 8;
    recipe.is_periodic = true;
    world->clients->workload = workloads_add(&world->workloads, &recipe);
    const struct plan *plan = world->clients->workload->plan;
    if (!_i)
        world->machines->devices->memory =
            plan_memory_per_device(plan) + plan->cells * plan_memory_per_cell(plan);
    finish_rightly(set_going(world, 1));
    ck_assert_int_gt(world->machines->workers->audited_cells, 0);
    ck_assert_int_eq(job_of(world)->audits > 0, _i);
    ck_assert_int_eq(count_events(world, "audit"), !_i);
    world_free(world);
}

static int64_t time_job(int seed, size_t count, enum verify_level verify, double bytes_per_us)
{
    struct world *world = make_grid(seed, count, verify);
    world->network.bytes_per_us = bytes_per_us;
    world->splits_among_all = true;
    set_going(world, count);
    finish_rightly(world);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(world->machines[i].workers[0].audited_cells > 0, verify != VERIFY_OFF);
    ck_assert_int_eq(job_of(world)->audits > 0, verify != VERIFY_OFF);
    int64_t took_us = job_of(world)->stepping_us;
    world_free(world);
    return took_us;
}

TEST_ROUNDS(audits_reach_every_device_for_at_most_two_percent_also_on_slow_links, 4)
{
    size_t count = _i ? 4 : 1;
    double bytes_per_us = _i < 2 ? 125 : 2;
    ck_assert_double_le((double)time_job(_i, count, VERIFY_SAMPLE, bytes_per_us),
                        1.02 * (double)time_job(_i, count, VERIFY_OFF, bytes_per_us));
}
