/* Upgrades to another protocol version, and addresses that change, as scenarios on a small grid. */
#include "history/history.h"
#include "scenario.h"

enum { STEPS = 2000, NEW_PROTOCOL = 1 };
#define STEP_US (50 * MILLISECOND) /* on all machines together */
#define TIMEOUT_US (2 * SECOND)

static void pass(struct world *world, int64_t duration_us)
{
    world_run(world, duration_us, NULL);
    ck_assert_str_eq(world->violation, "");
}

static bool has_checkpoint(const struct world *world)
{
    const struct machine *root = world_root(world);
    const struct job_record *record = root ? machine_record(root, world->clients->job_key) : NULL;
    return record && record->checkpoint_step > 0;
}

/* Machines beyond `running` stay off. */
static struct world *running_grid(int seed, size_t count, size_t running)
{
    struct world *world = world_create((uint64_t)seed, count, 1, audit_create());
    world->fanout = 2;
    world->timeout_us = TIMEOUT_US;
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {64, 64, 64},
                                                          .steps = STEPS,
                                                          .radius = 1,
                                                          .checkpoint_every_us = SECOND,
                                                          .best_steps = 2});
    double speed = (double)world->clients->workload->plan->cells * SECOND / STEP_US / (double)count;
    for (size_t i = 0; i < count; i++)
        machine_add_device(&world->machines[i], speed);
    for (size_t i = 0; i < running; i++)
        machine_start(&world->machines[i]);
    world->clients->min_nodes = (int64_t)running;
    client_start(world->clients);
    await(world, HOUR, has_checkpoint);
    return world;
}

static void stop(struct machine *machine)
{
    machine_leave(machine);
    for (int i = 0; machine->member && i < 600; i++)
        pass(machine->world, 100 * MILLISECOND);
    ck_assert(!machine->member);
}

static void start_upgraded(struct machine *machine)
{
    machine->host.protocol = NEW_PROTOCOL;
    machine_start(machine);
}

static void upgrade(struct machine *machine)
{
    stop(machine);
    start_upgraded(machine);
}

static void assert_upgraded_ones_wait(const struct world *world)
{
    for (const struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        if (machine->host.protocol == NEW_PROTOCOL)
            ck_assert_msg(machine->member && !machine_graph(machine), "%s does not wait", machine->host.name);
}

static void finish_upgraded(struct world *world)
{
    world->clients->host.protocol = NEW_PROTOCOL;
    await(world, HOUR, world_is_finished);
}

TEST_ROUNDS(a_rolling_upgrade_in_any_order_redoes_no_step, 20)
{
    struct world *world = running_grid(_i, 4, 4);
    for (size_t n = 0; n < world->count; n++) {
        assert_upgraded_ones_wait(world);
        upgrade(&world->machines[((size_t)_i + n * (_i & 4 ? 3 : 1)) % world->count]);
        pass(world, 5 * TIMEOUT_US);
    }
    finish_upgraded(world);
    ck_assert_double_eq(world_steps_redone(world), 0);
    world_free(world);
}

TEST_ROUNDS(upgraded_nodes_carry_on_once_the_last_old_one_is_stopped_or_falls_silent, 6)
{
    struct world *world = running_grid(_i, 3, 3);
    upgrade(&world->machines[0]);
    upgrade(&world->machines[1]);
    pass(world, 5 * TIMEOUT_US);
    assert_upgraded_ones_wait(world);
    (_i % 2 ? machine_cut_power : machine_crash)(&world->machines[2]);
    await(world, 10 * TIMEOUT_US, world_is_one_tree);
    start_upgraded(&world->machines[2]);
    finish_upgraded(world);
    world_free(world);
}

TEST_ROUNDS(an_upgraded_node_hears_of_an_old_one_that_joined_after_it_left, 5)
{
    struct world *world = running_grid(_i, 3, 2);
    stop(&world->machines[0]);
    world->machines[2].seed = world->machines[1].host.address;
    machine_start(&world->machines[2]);
    await(world, TIMEOUT_US, world_is_one_tree);
    upgrade(&world->machines[1]);
    pass(world, TIMEOUT_US);
    start_upgraded(&world->machines[0]);
    pass(world, 10 * TIMEOUT_US);
    assert_upgraded_ones_wait(world);
    upgrade(&world->machines[2]);
    finish_upgraded(world);
    ck_assert_double_eq(world_steps_redone(world), 0);
    world_free(world);
}

TEST_ROUNDS(an_upgraded_node_that_missed_its_old_peers_at_first_gives_up_its_tree, 5)
{
    struct world *world = running_grid(_i, 3, 3);
    struct machine *server = world->machines;
    stop(server);
    server->host.barred = world->machines[1].host.walled = world->machines[2].host.walled = 1;
    world->injected.any = true;
    start_upgraded(server);
    pass(world, 2 * TIMEOUT_US);
    ck_assert(machine_is_root(server));
    server->host.barred = 0;
    network_retry(&world->network);
    pass(world, 2 * TIMEOUT_US);
    assert_upgraded_ones_wait(world);
    upgrade(&world->machines[1]);
    upgrade(&world->machines[2]);
    finish_upgraded(world);
    world_free(world);
}

static void move(struct machine *machine, const char *address)
{
    network_move(&machine->world->network, &machine->host, address);
    machine_tell(machine,
                 &(struct event){.kind = EVENT_MOVED, .listing = &(struct listing){.address = address}});
}

TEST_ROUNDS(any_node_changes_its_address_and_nobody_is_dropped, 14)
{
    struct world *world = running_grid(_i, 7, 7);
    pass(world, world_between(world, 0, SECOND));
    move(&world->machines[(size_t)_i % world->count], "10.9.0.1:7470");
    await(world, HOUR, world_is_finished);
    ck_assert(graph_has_address(machine_graph(world_root(world)), "10.9.0.1:7470"));
    ck_assert_int_eq(audit_of(world)->drops, 0);
    ck_assert_int_eq(audit_of(world)->roots, 1);
    ck_assert_double_eq(world_steps_redone(world), 0);
    world_free(world);
}

TEST_ROUNDS(a_node_that_notices_its_new_address_too_late_joins_again, 7)
{
    struct world *world = running_grid(_i, 7, 7);
    struct machine *machine = &world->machines[_i];
    machine_pause(machine);
    pass(world, 3 * TIMEOUT_US);
    machine_resume(machine);
    move(machine, "10.9.0.1:7470");
    await(world, HOUR, world_is_finished);
    ck_assert(graph_has_address(machine_graph(world_root(world)), "10.9.0.1:7470"));
    world_free(world);
}

TEST(the_first_node_is_called_back_although_nobody_was_told_to_join_it)
{
    struct world *world = running_grid(1, 3, 2);
    struct machine *first = world->machines, *second = first + 1, *third = first + 2;
    third->seed = second->host.address;
    machine_start(third);
    await(world, MINUTE, world_is_one_tree);
    stop(first);
    stop(second);
    disk_wipe(&first->disk);
    machine_start(first);
    pass(world, MINUTE);
    ck_assert_uint_eq(machine_graph(first)->count, 2);
    world_free(world);
}

static bool first_has_place(const struct world *world)
{
    return machine_graph(world->machines);
}

TEST(the_first_node_founds_no_tree_while_a_member_answers)
{
    struct world *world = world_create(1, 3, 1, audit_create());
    world->timeout_us = 500 * MILLISECOND;
    for (size_t i = 0; i < world->count; i++)
        machine_start(&world->machines[i]);
    await(world, MINUTE, world_is_one_tree);
    stop(world->machines);
    await(world, MINUTE, world_is_one_tree);
    machine_pause(world_root(world));
    machine_start(world->machines);
    await(world, MINUTE, first_has_place);
    ck_assert(!machine_is_root(world->machines));
    world_free(world);
}
