/* Faults that users of similar systems have met, each as a short scenario on a small grid. */
#include "history/history.h"
#include "replica/buddy.h"
#include "scenario.h"

enum { STEPS = 300, MOST_NODES = 10 };
#define STEP_US (50 * MILLISECOND) /* on all machines together */
#define TIMEOUT_US (2 * SECOND)
#define RECOVERY_US (2 * SECOND)

static bool has_checkpoint(const struct world *world)
{
    return job_of(world)->checkpoint_step > 0;
}

static struct world *make_grid_saving(int seed, size_t count, int64_t steps, int64_t checkpoint_every_us)
{
    struct world *world = world_create((uint64_t)seed, count, 1, audit_create());
    world->fanout = 2;
    world->timeout_us = TIMEOUT_US;
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {64, 64, 64},
                                                          .steps = steps,
                                                          .radius = 1,
                                                          .has_input = true,
                                                          .monitor_every = 10,
                                                          .checkpoint_every_us = checkpoint_every_us,
                                                          .best_steps = 2});
    /* Slow enough that a scenario can step in during a save or a load. */
    for (size_t i = 0; i < count; i++)
        world->machines[i].disk.latency_us = 20 * MILLISECOND;
    for (size_t i = 0; i < count; i++)
        machine_add_device(&world->machines[i],
                           (double)world->clients->workload->plan->cells * SECOND / STEP_US / (double)count);
    return world;
}

static struct world *make_grid(int seed, size_t count, int64_t steps)
{
    return make_grid_saving(seed, count, steps, SECOND);
}

/* Machines beyond `running` stay off. */
static void set_going(struct world *world, size_t running)
{
    for (size_t i = 0; i < running; i++)
        machine_start(&world->machines[i]);
    world->clients->min_nodes = (int64_t)running;
    client_start(world->clients);
    await(world, HOUR, has_checkpoint);
}

static struct world *running_grid(int seed, size_t count)
{
    struct world *world = make_grid(seed, count, STEPS);
    set_going(world, count);
    return world;
}

static struct machine *machine_of(struct world *world, const struct node *node)
{
    return map_get(&world->network.hosts, hash_text(node->address));
}

/* The root's first child, which has children of its own. */
static struct machine *inner_machine(struct world *world)
{
    const struct graph *graph = machine_graph(world_root(world));
    ck_assert_uint_gt(graph->end[1], 2);
    return machine_of(world, &graph->nodes[1]);
}

static void finish(struct world *world, int64_t drops, int64_t roots)
{
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(audit_of(world)->drops, drops);
    ck_assert_int_eq(audit_of(world)->roots, roots);
    world_free(world);
}

TEST_ROUNDS(a_paused_node_blames_nobody_and_rejoins, 5)
{
    struct world *world = running_grid(_i, 7);
    struct machine *sleeper = inner_machine(world);
    machine_pause(sleeper);
    world_run(world, 3 * TIMEOUT_US, NULL);
    ck_assert_uint_eq(machine_graph(world_root(world))->count, 6);
    machine_resume(sleeper);
    await(world, RECOVERY_US, world_is_one_tree);
    finish(world, 1, 1);
}

TEST_ROUNDS(the_children_of_a_restarted_parent_find_a_place, 5)
{
    struct world *world = running_grid(_i, 7);
    struct machine *parent = inner_machine(world);
    (_i % 2 ? machine_crash : machine_cut_power)(parent);
    world_run(world, TIMEOUT_US / 10, NULL);
    machine_start(parent);
    await(world, RECOVERY_US, world_is_one_tree);
    finish(world, 1, 1);
}

static bool is_saving(const struct world *world)
{
    return audit_dataset(world->clients)->checkpoints.count > audit_dataset(world->clients)->committed.count;
}

static bool runs_again(const struct world *world)
{
    return world_is_one_tree(world) && job_of(world)->state == JOB_RUNNING && job_of(world)->rollbacks == 1;
}

TEST_ROUNDS(a_lost_root_has_one_successor_and_the_job_soon_runs_again, 8)
{
    bool is_silent = _i & 1, is_mid_checkpoint = _i & 2;
    struct world *world = running_grid(_i, 7);
    if (is_mid_checkpoint)
        await(world, MINUTE, is_saving);
    (is_silent ? machine_cut_power : machine_crash)(world_root(world));
    await(world, (is_silent ? TIMEOUT_US : 0) + RECOVERY_US, runs_again);
    finish(world, 0, 2);
}

static bool is_waiting(const struct world *world)
{
    return job_of(world)->state == JOB_WAITING;
}

static bool is_recovering(const struct world *world)
{
    return job_of(world)->state == JOB_RECOVERING;
}

TEST_ROUNDS(losing_a_node_and_its_buddy_names_them_and_falls_back, 5)
{
    struct world *world = running_grid(_i, 7);
    const struct graph *graph = machine_graph(world_root(world));
    struct machine *first = machine_of(world, &graph->nodes[3]);
    struct machine *buddy = machine_of(world, buddy_choose(graph, &graph->nodes[3], &(id_list){0}));
    machine_crash(first);
    machine_crash(buddy);
    await(world, RECOVERY_US, is_waiting);
    ck_assert_ptr_nonnull(strstr(job_of(world)->reason, first->host.name));
    ck_assert_ptr_nonnull(strstr(job_of(world)->reason, buddy->host.name));
    await(world, MINUTE, is_recovering);
    ck_assert_int_eq(job_of(world)->step, 0);
    machine_crash(machine_of(world, &machine_graph(world_root(world))->nodes[2]));
    await(world, HOUR, world_is_finished);
    ck_assert_double_gt(world_steps_redone(world), 0);
    world_free(world);
}

static bool has_many_checkpoints(const struct world *world)
{
    return audit_dataset(world->clients)->committed.count >= 8;
}

static bool runs_past_a_rollback(const struct world *world)
{
    return job_of(world)->state == JOB_RUNNING && job_of(world)->rollbacks > 0;
}

/* A buddy in another zone comes before a server, so the desktops in the server's zone have none there. */
TEST_ROUNDS(an_older_checkpoint_outlives_all_desktops_on_the_one_server, 5)
{
    struct world *world = make_grid(_i, 5, STEPS);
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].is_desktop = i > 0;
        world->machines[i].zone = i < 3 ? "east" : "west";
    }
    set_going(world, world->count);
    await(world, MINUTE, has_many_checkpoints);
    for (size_t i = 1; i < world->count; i++)
        machine_crash(&world->machines[i]);
    await(world, MINUTE, runs_past_a_rollback);
    ck_assert_int_gt(job_of(world)->step, 0);
    await(world, HOUR, world_is_finished);
    world_free(world);
}

static bool all_work(const struct world *world)
{
    for (size_t i = 0; i < world->count; i++)
        if (world->machines[i].member && !world->machines[i].workers[0].cells)
            return false;
    return world_is_one_tree(world);
}

/* The earliest machines leave first, so the root changes too. */
static void resize(struct world *world, size_t first, size_t end)
{
    for (size_t i = 0; i < world->count; i++)
        (i >= first && i < end ? machine_start : machine_leave)(&world->machines[i]);
    await(world, MINUTE, all_work);
}

static void finish_without_redoing(struct world *world)
{
    await(world, HOUR, world_is_finished);
    ck_assert_double_eq(world_steps_redone(world), 0);
    ck_assert_int_eq(job_of(world)->rollbacks, 0);
    ck_assert_int_eq(audit_of(world)->drops, 0);
    world_free(world);
}

TEST_ROUNDS(a_run_on_2_5_1_and_4_nodes_redoes_no_step, 5)
{
    struct world *world = make_grid(_i, 5, STEPS);
    set_going(world, 2);
    resize(world, 0, 5);
    resize(world, 4, 5);
    resize(world, 1, 5);
    finish_without_redoing(world);
}

TEST_ROUNDS(eight_of_ten_leave_in_one_second_and_no_step_is_redone, 5)
{
    struct world *world = running_grid(_i, MOST_NODES);
    for (size_t i = 0; i < 8; i++) {
        machine_leave(&world->machines[(i + (size_t)_i) % MOST_NODES]);
        world_run(world, SECOND / 8, NULL);
    }
    await(world, MINUTE, all_work);
    ck_assert_uint_eq(machine_graph(world_root(world))->count, 2);
    finish_without_redoing(world);
}

TEST_ROUNDS(a_wall_clock_that_jumps_a_month_and_back_changes_nothing, 4)
{
    struct world *world = running_grid(_i, 4);
    for (int64_t months = 1; months >= -1; months--) {
        world->machines[_i].wall_offset_ms = months * 30 * DAY / MILLISECOND;
        world_run(world, 2 * SECOND, NULL);
        struct pool pool = {0};
        const struct job_status *job = member_status(world_root(world)->member, &pool)->jobs;
        double left_s = (double)((STEPS - job->record.step) * STEP_US) / SECOND;
        ck_assert(job->has_eta);
        ck_assert_double_eq_tol(job->eta_s, left_s, left_s / 2);
        pool_free(&pool);
    }
    finish_without_redoing(world);
}

TEST(a_compile_a_step_and_a_write_of_three_timeouts_drop_nobody)
{
    struct world *world = make_grid(1, 4, 4);
    world->clients->workload->recipe.compile_us = 6 * TIMEOUT_US;
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].workers[0].speed *= (double)STEP_US / (3 * TIMEOUT_US);
        world->machines[i].disk.latency_us = i == 2 ? 3 * TIMEOUT_US : MILLISECOND;
    }
    set_going(world, 4);
    finish_without_redoing(world);
}

static bool only_the_choked_lack_cells(const struct world *world)
{
    double fair = (double)world->clients->workload->plan->cells / (double)world->count;
    for (const struct machine *machine = world->machines; machine < world->machines + world->count;
         machine++) {
        double share = (double)machine->workers[0].cells / fair;
        if (machine->host.choked_bytes_per_us > 0 ? share > 0.2 : share < 0.8)
            return false;
    }
    return true;
}

/* No checkpoint crosses the link meanwhile, and the node adds only a tenth. */
TEST_ROUNDS(a_node_has_less_to_do_while_its_link_is_choked_and_no_longer, MOST_NODES)
{
    struct world *world = make_grid_saving(_i, MOST_NODES, 4 * (int64_t)STEPS, HOUR);
    struct host *choked = &world->machines[_i].host;
    for (size_t i = 0; i < world->count; i++)
        machine_start(&world->machines[i]);
    world->clients->min_nodes = MOST_NODES;
    client_start(world->clients);
    await(world, MINUTE, all_work);
    choked->choked_bytes_per_us = 0.1;
    await(world, MINUTE, only_the_choked_lack_cells);
    for (int second = 0; second < 10; second++) {
        world_run(world, SECOND, NULL);
        ck_assert(only_the_choked_lack_cells(world));
    }
    choked->choked_bytes_per_us = 0;
    await(world, 30 * SECOND, only_the_choked_lack_cells);
    finish_without_redoing(world);
}

/* The links would hold back a kernel as light as the calibration's, and the load lasts until they are
 * measured. */
TEST_ROUNDS(a_heavy_kernel_keeps_every_node_on_links_that_suffice_for_it, 5)
{
    struct world *world = make_grid(_i, 3, STEPS);
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].devices[0].nominal *= 1000;
        world->machines[i].disk.latency_us = 500 * MILLISECOND;
    }
    set_going(world, world->count);
    ck_assert(all_work(world));
    ck_assert_int_eq(job_of(world)->traffic.moved, 0);
    finish_without_redoing(world);
}

TEST(splitting_among_all_takes_in_a_node_that_came_too_slow_even_where_it_does_not_pay)
{
    struct world *world = make_grid_saving(0, 2, 100 * (int64_t)STEPS, 10 * SECOND);
    struct worker *late = world->machines[1].workers;
    double speed = late->speed;
    world->splits_among_all = true;
    world->machines[1].devices[0].nominal = late->speed = speed / 1000;
    set_going(world, 1);
    machine_start(&world->machines[1]);
    world_run(world, 20 * SECOND, NULL);
    ck_assert(!all_work(world));
    late->speed = speed / 50;
    await(world, 20 * MINUTE, all_work);
    world_free(world);
}

static bool only_stallers_lack_cells(const struct world *world)
{
    for (size_t i = 0; i < world->count; i++)
        if ((world->machines[i].workers[0].stalling > 0) != !world->machines[i].workers[0].cells)
            return false;
    return true;
}

/* Its frames take 3 s. The steps that it has been granted would take 20 s. */
TEST_ROUNDS(a_worker_that_stalls_soon_hands_its_blocks_over_and_gets_some_back_when_it_recovers, 8)
{
    struct world *world = make_grid_saving(_i, 4, 10 * (int64_t)STEPS, 10 * SECOND);
    set_going(world, world->count);
    world_run(world, 8 * SECOND + _i * STEP_US, NULL);
    world->machines[_i % 4].workers[0].stalling = 30;
    await(world, 10 * SECOND, only_stallers_lack_cells);
    for (int second = 0; second < 30; second++) {
        world_run(world, SECOND, NULL);
        ck_assert(only_stallers_lack_cells(world));
    }
    world->machines[_i % 4].workers[0].stalling = 0;
    await(world, MINUTE, all_work);
    finish_without_redoing(world);
}

/* One frame would take a quarter of an hour. */
TEST_ROUNDS(a_worker_that_stalls_hopelessly_is_left_behind_by_one_rollback, 8)
{
    struct world *world = running_grid(_i, 4);
    world->injected.any = true;
    world->machines[_i % 4].workers[0].stalling = 1e4;
    await(world, 10 * SECOND, runs_again);
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(job_of(world)->rollbacks, 1);
    ck_assert_int_lt(world->agenda.now, 3 * (int64_t)STEPS * STEP_US);
    finish(world, 0, 1);
}

static bool has_stepped(const struct world *world)
{
    return job_of(world)->step > 0;
}

/* At 50 Mbit/s, its share of the input would take 40 s or more to get there. */
TEST_ROUNDS(no_job_waits_for_its_input_to_cross_a_link_that_it_will_not_use, 3)
{
    struct world *world = world_create((uint64_t)_i, 2 + (size_t)_i, 1, audit_create());
    world->clients->workload = workloads_add(
        &world->workloads,
        &(struct recipe){
            .shape = {1024, 512, 512}, .steps = STEPS, .radius = 4, .has_input = true, .best_steps = 2});
    world->network.bytes_per_us = 1250;
    world->machines[1].host.choked_bytes_per_us = 6.25;
    for (size_t i = 0; i < world->count; i++) {
        machine_add_device(&world->machines[i], 20e9);
        machine_start(&world->machines[i]);
        await(world, MINUTE, world_is_one_tree);
    }
    world->clients->min_nodes = (int64_t)world->count;
    client_start(world->clients);
    await(world, 25 * SECOND, has_stepped);
    ck_assert_int_eq(world->machines[1].workers[0].cells, 0);
    world_free(world);
}

TEST_ROUNDS(a_seed_replays_exactly, 20)
{
    struct history_options options = {.has_users = true, .has_flows = _i % 2};
    struct world *first = history_play((uint64_t)_i, options), *second = history_play((uint64_t)_i, options);
    ck_assert_int_eq(first->events, second->events);
    ck_assert_int_eq(first->agenda.now, second->agenda.now);
    ck_assert_uint_eq(first->random.state, second->random.state);
    world_free(first);
    world_free(second);
}
