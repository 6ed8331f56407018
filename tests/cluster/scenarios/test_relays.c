/* Nodes that nobody can dial, as scenarios on a small grid. */
#include "history/history.h"
#include "node/member/admission.h"
#include "node/member/internal.h"
#include "root/root.h"
#include "unit.h"

enum { STEPS = 400 };
#define STEP_US (50 * MILLISECOND) /* on all machines together */
#define TIMEOUT_US (2 * SECOND)

static void await(struct world *world, int64_t most_us, world_test *test)
{
    ck_assert_msg(world_run(world, most_us, test), "%s",
                  *world->violation ? world->violation : "it took too long");
}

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

/* A digit for each machine: its firewall, or 0. They join in that order. */
static struct world *idle_grid(int seed, const char *firewalls)
{
    struct world *world = world_create((uint64_t)seed, strlen(firewalls), 1, audit_create());
    world->fanout = 2;
    world->timeout_us = TIMEOUT_US;
    world->splits_among_all = true;
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].host.firewall = firewalls[i] - '0';
        machine_add_device(&world->machines[i], 64.0 * 64 * 64 * SECOND / STEP_US / (double)world->count);
        machine_start(&world->machines[i]);
        await(world, MINUTE, world_is_one_tree);
    }
    return world;
}

static void submit(struct world *world)
{
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {64, 64, 64},
                                                          .steps = STEPS,
                                                          .radius = 1,
                                                          .is_periodic = true,
                                                          .has_input = true,
                                                          .checkpoint_every_us = SECOND,
                                                          .best_steps = 2});
    world->clients->min_nodes = (int64_t)world->count;
    client_start(world->clients);
}

static struct world *running_grid(int seed, const char *firewalls)
{
    struct world *world = idle_grid(seed, firewalls);
    submit(world);
    await(world, HOUR, has_checkpoint);
    return world;
}

static bool is_hidden(const struct machine *machine)
{
    return relay_is_hidden(machine->member->tree.peers.self->address);
}

static int64_t relayed_bytes(const struct world *world)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < world->count; i++)
        bytes += world->machines[i].host.relayed_bytes;
    return bytes;
}

static size_t count_working(const struct world *world)
{
    size_t count = 0;
    for (size_t i = 0; i < world->count; i++)
        count += member_is_working(world->machines[i].member);
    return count;
}

static void finish(struct world *world, int64_t drops)
{
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(audit_of(world)->drops, drops);
    world_free(world);
}

TEST_ROUNDS(hidden_nodes_work_and_use_a_relay_only_if_neither_can_dial, 4)
{
    static const char *const GRIDS[] = {"012", "010203", "0010", "0111"};
    struct world *world = running_grid(_i, GRIDS[_i]);
    for (size_t i = 0; i < world->count; i++)
        ck_assert_int_eq(is_hidden(&world->machines[i]), GRIDS[_i][i] != '0');
    ck_assert_uint_eq(count_working(world), world->count);
    int64_t before = relayed_bytes(world);
    pass(world, 5 * SECOND);
    ck_assert_int_eq(relayed_bytes(world) > before, _i < 2);
    finish(world, 0);
}

TEST(an_idle_grid_sends_no_more_for_its_hidden_nodes)
{
    int64_t packets[2] = {0};
    for (int hides = 0; hides < 2; hides++) {
        struct world *world = idle_grid(1, hides ? "00120344" : "00000000");
        pass(world, MINUTE);
        for (size_t i = 0; i < world->count; i++)
            world->machines[i].host.packets = 0;
        pass(world, MINUTE);
        for (size_t i = 0; i < world->count; i++)
            packets[hides] += world->machines[i].host.packets;
        world_free(world);
    }
    ck_assert_int_le(packets[1], packets[0] + packets[0] / 100);
}

static struct machine *relay_among(struct world *world, int index)
{
    struct machine *relay = &world->machines[index];
    size_t hidden = 0;
    vec_each (child, &relay->member->tree.peers.children)
        hidden += relay_is_hidden(graph_find(machine_graph(relay), *child)->address);
    ck_assert_uint_gt(hidden, 0);
    pass(world, world_between(world, 0, SECOND));
    return relay;
}

TEST_ROUNDS(the_loss_of_a_relay_costs_no_other_node_its_place, 8)
{
    struct world *world = running_grid(_i, "0102034567");
    uint64_t ids[10] = {0};
    for (size_t i = 0; i < world->count; i++)
        ids[i] = world->machines[i].member->tree.peers.id;
    (_i & 2 ? machine_cut_power : machine_crash)(relay_among(world, _i % 2 * 2));
    await(world, HOUR, world_is_finished);
    ck_assert(!is_hidden(world_root(world)));
    for (size_t i = 0; i < world->count; i++)
        ck_assert(!world->machines[i].member || world->machines[i].member->tree.peers.id == ids[i]);
    world_free(world);
}

TEST_ROUNDS(a_relay_or_a_hidden_node_leaves_and_no_step_is_redone, 9)
{
    struct world *world = running_grid(_i, "0102034567");
    machine_leave(_i % 3 == 1 ? &world->machines[_i] : relay_among(world, _i % 3));
    await(world, HOUR, world_is_finished);
    ck_assert_double_eq(world_steps_redone(world), 0);
    finish(world, 0);
}

TEST_ROUNDS(broken_connections_are_made_again, 6)
{
    struct world *world = running_grid(_i, "0102033");
    world->injected.any = true;
    for (size_t i = 0; i < world->count; i++) {
        network_reset(&world->network, &world->machines[i].host);
        pass(world, world_between(world, 0, SECOND));
    }
    finish(world, 0);
}

TEST_ROUNDS(hidden_nodes_that_are_left_alone_wait_for_a_root, 4)
{
    struct world *world = running_grid(_i, "012");
    world->injected.any = true;
    (_i % 2 ? machine_crash : machine_leave)(world->machines);
    pass(world, 5 * TIMEOUT_US);
    if (_i & 2) {
        machine_crash(&world->machines[1]);
        machine_start(&world->machines[1]);
    }
    pass(world, 10 * TIMEOUT_US);
    ck_assert_ptr_null(world_root(world));
    machine_start(world->machines);
    await(world, HOUR, world_is_finished);
    ck_assert_int_eq(audit_of(world)->roots, 2);
    world_free(world);
}

TEST_ROUNDS(a_member_that_goes_behind_a_firewall_comes_back_hidden, 4)
{
    struct world *world = running_grid(_i, "0000");
    struct machine *machine = &world->machines[1 + _i % 3];
    world->injected.any = true;
    machine->host.firewall = 1;
    await(world, HOUR, world_is_finished);
    ck_assert(is_hidden(machine));
    world_free(world);
}

TEST(a_node_that_the_root_reaches_late_does_not_stay_hidden)
{
    struct world *world = running_grid(1, "012");
    world->machines[1].host.firewall = 0;
    network_retry(&world->network);
    pass(world, TIMEOUT_US);
    ck_assert(!is_hidden(&world->machines[1]));
    finish(world, 0);
}

TEST(a_tree_whose_root_cannot_be_dialled_joins_the_grid_that_it_calls)
{
    struct world *world = running_grid(1, "000");
    machine_crash(world->machines);
    machine_crash(&world->machines[2]);
    world->machines[1].host.firewall = 1;
    pass(world, 2 * TIMEOUT_US);
    ck_assert(machine_is_root(&world->machines[1]));
    machine_start(world->machines);
    await(world, MINUTE, world_is_one_tree);
    ck_assert(is_hidden(&world->machines[1]));
    await(world, HOUR, world_is_finished);
    world_free(world);
}

TEST(fewer_nodes_work_where_their_halos_would_fill_a_relays_link)
{
    size_t working[2];
    for (int shares = 0; shares < 2; shares++) {
        struct world *world = idle_grid(1, shares ? "01111111" : "01234567");
        world->network.bytes_per_us = 0.5;
        world->machines->member->runtime.root->grid.splits_among_all = false;
        submit(world);
        await(world, HOUR, has_checkpoint);
        pass(world, 5 * SECOND);
        working[shares] = count_working(world);
        finish(world, 0);
    }
    ck_assert_uint_lt(working[0], working[1]);
}

static bool takes_order(struct member *member, const char *dialled)
{
    struct packet order = packet_make(MSG_TASK_ORDER, &(struct task_order){0}, NULL);
    order.header.from = member->tree.peers.graph->nodes[0].id;
    bool is_taken = admission_allows_reply(&member->keys, &order, dialled);
    packet_unref(&order);
    return is_taken;
}

static void learn_of_revoked_machine(struct member *member, struct pool *pool)
{
    const struct key first = {{1}};
    struct key key;
    struct error error;
    ck_assert(key_make(&first, (struct key_terms){.name = "former", .role = KEY_MACHINE},
                       (uint8_t[KEY_BYTES]){2}, &key, &error));
    keyring_free(&member->keys.ring);
    member->keys.ring = key_ring(&key);
    struct key_statement end = key_revoke(&first, &member->keys.ring.entries.at[0]->terms, 0, pool);
    ck_assert(keyring_add(&member->keys.ring, &end, KEYRING_FROM_MEMBER, member->out.wall_ms));
}

TEST(a_revoked_relay_gives_no_orders_in_the_roots_name)
{
    struct world *world = idle_grid(1, "001");
    struct member *hidden = world->machines[2].member;
    const struct node *relay = graph_find(hidden->tree.peers.graph, world->machines[1].member->tree.peers.id);
    const char *address = pool_text(&world->pool, relay->address);
    routes_learn(&hidden->tree.peers.links.routes, relay->id, address);
    machine_crash(&world->machines[1]);
    pass(world, 5 * TIMEOUT_US);
    learn_of_revoked_machine(hidden, &world->pool);
    ck_assert(!takes_order(hidden, address));
    ck_assert(takes_order(hidden, hidden->tree.peers.graph->nodes[0].address));
    routes_learn(&hidden->tree.peers.links.routes, 77, "newcomer:1");
    ck_assert(takes_order(hidden, "newcomer:1"));
    world_free(world);
}
