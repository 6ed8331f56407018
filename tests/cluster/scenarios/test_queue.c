/* What the root decides from prices and from the nodes' forecasts, as short scenarios on a small grid. */
#include "audit/audit.h"
#include "history/office.h"
#include "node/member/internal.h"
#include "node/member/status.h"
#include "replica/buddy.h"
#include "unit.h"

#define SPEED 1e8 /* cell updates a second */

static void live(struct world *world, int64_t span_us)
{
    world_run(world, span_us, NULL);
    ck_assert_str_eq(world->violation, "");
}

static struct world *make_grid(size_t count, size_t jobs)
{
    struct world *world = world_create(1, count, jobs, audit_create());
    for (size_t i = 0; i < count; i++)
        machine_add_device(&world->machines[i], SPEED);
    return world;
}

static void start_machines(struct world *world, size_t first, size_t past)
{
    for (size_t i = first; i < past; i++) {
        machine_start(&world->machines[i]);
        live(world, SECOND);
    }
}

static struct client *submit(struct world *world, size_t index, struct recipe recipe)
{
    struct client *client = &world->clients[index];
    recipe.steps = recipe.steps ? recipe.steps : JOB_MAX_STEPS;
    recipe.radius = recipe.best_steps = 1;
    recipe.seed = index;
    client->workload = workloads_add(&world->workloads, &recipe);
    client->poll_gap_us = SECOND;
    client_start(client);
    return client;
}

static const struct job_record *record_of(const struct client *client)
{
    return machine_record(world_root(client->world), client->job_key);
}

static int count_workers(const struct client *client)
{
    int count = 0;
    for (size_t i = 0; i < client->world->count; i++) {
        const struct machine *machine = &client->world->machines[i];
        count += machine->member && member_is_working(machine->member) &&
                 machine->workers->job == client->workload;
    }
    return count;
}

static struct world *running_grid(size_t count, size_t jobs)
{
    struct world *world = make_grid(count, jobs);
    start_machines(world, 0, count);
    return world;
}

TEST(a_job_too_small_for_its_share_leaves_the_nodes_to_a_large_one)
{
    struct world *world = running_grid(8, 2);
    const struct client *small = submit(world, 0, (struct recipe){.shape = {8, 16, 32}});
    const struct client *large = submit(world, 1, (struct recipe){.shape = {1024, 256, 256}});
    live(world, 20 * SECOND);
    ck_assert_int_ge(count_workers(small), 1);
    ck_assert_int_ge(count_workers(large), 6);
    ck_assert_int_eq(record_of(small)->rollbacks + record_of(large)->rollbacks, 0);
    world_free(world);
}

/* Two nodes have a tenth more than its cells take, but each sets a block aside. */
TEST(a_job_with_cores_gets_more_nodes_if_their_memory_proves_too_little)
{
    struct world *world = make_grid(4, 1);
    struct recipe recipe = {.shape = {8, 32, 32}, .needs.cores = 1};
    const struct plan *plan = submit(world, 0, recipe)->workload->plan;
    for (size_t i = 0; i < world->count; i++)
        world->machines[i].devices->memory = plan->cells * plan_memory_per_cell(plan) * 56 / 100;
    start_machines(world, 0, world->count);
    live(world, 2 * MINUTE);
    ck_assert_int_eq(record_of(world->clients)->state, JOB_RUNNING);
    ck_assert_int_eq(count_workers(world->clients), 3);
    world_free(world);
}

/* Their users have gone before the input was sent. */
TEST_ROUNDS(jobs_that_cannot_start_leave_most_of_the_time_to_one_that_can, 2)
{
    size_t stuck = _i ? 24 : 2;
    struct world *world = running_grid(1, stuck + 1);
    for (size_t i = 0; i < stuck; i++) {
        struct client *client = submit(world, i, (struct recipe){.shape = {8, 16, 32}, .has_input = true});
        client->priority = 1;
        while (!client->is_submitted)
            live(world, 50);
        client->host.is_powered_off = true;
    }
    live(world, (int64_t)stuck * 2 * MINUTE);
    const struct client *sound = submit(world, stuck, (struct recipe){.shape = {1024, 256, 256}});
    live(world, 10 * MINUTE);
    ck_assert_int_eq(record_of(world->clients)->step, 0);
    ck_assert_int_ge(record_of(sound)->time_used_us, 4 * MINUTE);
    world_free(world);
}

TEST(two_large_jobs_keep_equal_shares)
{
    struct world *world = running_grid(6, 2);
    const struct client *large = submit(world, 0, (struct recipe){.shape = {1024, 256, 256}});
    const struct client *larger = submit(world, 1, (struct recipe){.shape = {2048, 256, 256}});
    live(world, 30 * SECOND);
    ck_assert_int_eq(count_workers(large), 3);
    ck_assert_int_eq(count_workers(larger), 3);
    world_free(world);
}

/* The root has no device, so all jobs are on the other node, which then leads them. */
TEST(jobs_keep_their_threads_and_gpus_through_a_change_of_root)
{
    struct world *world = world_create(1, 2, 3, audit_create());
    struct machine *server = &world->machines[1];
    machine_add_device(server, SPEED);
    machine_add_device(server, SPEED);
    server->devices[0].threads = 8;
    server->devices[1].threads = 0;
    server->devices[1].is_gpu = true;
    start_machines(world, 0, 2);
    const struct job_needs needs[] = {{.cores = 2}, {.gpus = 1}, {0}};
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        submit(world, i, (struct recipe){.shape = {256, 256, 256}, .needs = needs[i]});
    for (int round = 0; round < 2; round++) {
        int64_t steps[COUNT_OF(needs)];
        live(world, 3 * world->timeout_us);
        for (size_t i = 0; i < COUNT_OF(needs); i++)
            steps[i] = record_of(&world->clients[i])->step;
        live(world, 10 * SECOND);
        const struct node *node = graph_find_name(machine_graph(server), server->host.name);
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            struct seat seat = node_seat(node, world->clients[i].job_key);
            ck_assert_int_eq(seat.threads, ((int64_t[]){2, 1, 5})[i]);
            ck_assert_int_eq(seat.devices != 0, needs[i].gpus);
            ck_assert_int_gt(record_of(&world->clients[i])->step, steps[i]);
        }
        machine_crash(world->machines);
    }
    world_free(world);
}

/* The root's zone is too dear for either job, and the cheapest zone dies under the first. */
TEST_ROUNDS(a_job_whose_zone_is_gone_takes_another_offer_within_its_budget, 2)
{
    static const char *const ZONES[] = {"dear", "fair", "cheap"};
    static const double PRICES[] = {10, 2, 1};
    bool can_afford_fair = _i == 0;
    struct world *world = make_grid(COUNT_OF(ZONES), 1);
    for (size_t i = 0; i < COUNT_OF(ZONES); i++) {
        world->machines[i].zone = ZONES[i];
        world->machines[i].price = PRICES[i];
    }
    start_machines(world, 0, world->count);
    const struct client *client =
        submit(world, 0,
               (struct recipe){.shape = {256, 256, 256},
                               .needs = {.cores = 1, .time_us = HOUR, .budget = can_afford_fair ? 3 : 1.5}});
    live(world, 10 * SECOND);
    ck_assert_str_eq(record_of(client)->terms.zone, "cheap");

    machine_crash(&world->machines[2]);
    live(world, 4 * world->timeout_us);
    ck_assert_str_eq(record_of(client)->terms.zone, can_afford_fair ? "fair" : "cheap");
    ck_assert_double_eq_tol(record_of(client)->terms.price, can_afford_fair ? 2 : 1, 1e-9);
    ck_assert_int_eq(count_workers(client), can_afford_fair);
    world_free(world);
}

/* A server, a desktop with office hours and one that nobody uses. It is 7:00 on a Monday, and the user is
 * due between 8:00 and 9:00. */
static struct world *make_morning(size_t count, size_t jobs)
{
    struct world *world = make_grid(count, jobs);
    world->fanout = 2;
    office_begin_week(world);
    for (size_t i = 0; i < count; i++) {
        world->machines[i].wall_offset_ms += 7 * HOUR / MILLISECOND;
        world->machines[i].is_desktop = i > 0;
    }
    start_machines(world, 0, 1);
    machine_start(&world->machines[1]);
    office_recall_weeks(&world->machines[1]);
    live(world, SECOND);
    start_machines(world, 2, 3);
    return world;
}

static const struct node *node_of(const struct world *world, size_t index)
{
    return graph_find_name(machine_graph(world->machines), world->machines[index].host.name);
}

TEST(a_desktop_whose_user_is_due_is_no_parent_and_no_buddy)
{
    struct world *world = make_morning(4, 0);
    ck_assert_ptr_eq(buddy_choose(machine_graph(world->machines), node_of(world, 0), &(id_list){0}),
                     node_of(world, 2));
    start_machines(world, 3, 4);
    ck_assert_uint_eq(node_of(world, 3)->parent, node_of(world, 2)->id);
    world_free(world);
}

TEST(subtrees_add_up_the_power_that_their_nodes_expect_to_lend)
{
    struct world *world = make_morning(3, 0);
    live(world, HOUR);
    struct pool pool = {0};
    const struct node_status *nodes = member_status(world->machines->member, &pool)->nodes;
    ck_assert(nodes[1].free_power < 0.9 * SPEED && nodes[2].free_power == SPEED);
    ck_assert_double_eq_tol(nodes->subtree_free_power, 2 * SPEED + nodes[1].free_power, 1);
    pool_free(&pool);
    world_free(world);
}

static int64_t wait_of(const struct client *client)
{
    const struct member *root = client->world->machines->member;
    return jobs_find(&root->runtime.jobs, client->job_key)->queue_entry.start - root->out.now;
}

TEST(the_plan_avoids_a_desktop_in_the_morning_and_counts_on_it_for_the_evening)
{
    struct world *world = make_morning(3, 3);
    const struct recipe long_job = {.shape = {1, 1, 1 << 27}, .needs = {.cores = 1, .time_us = 12 * HOUR}};
    submit(world, 0, long_job);
    submit(world, 1, long_job);
    live(world, 10 * SECOND);
    ck_assert(count_workers(&world->clients[0]) == 1 && count_workers(&world->clients[1]) == 1);
    ck_assert(!member_is_working(world->machines[1].member));

    world->machines[1].wall_offset_ms += 2 * HOUR / MILLISECOND;
    world->machines[0].wall_offset_ms = world->machines[1].wall_offset_ms;
    machine_set_desktop_user(&world->machines[1], true);
    const struct client *third = submit(world, 2, long_job);
    live(world, 10 * SECOND);
    ck_assert(7 * HOUR < wait_of(third) && wait_of(third) < 9 * HOUR);
    world_free(world);
}

/* On all three nodes it would take 4 hours. With a third of them gone after 1.5 hours, it takes 5.25. */
TEST(the_time_left_allows_for_a_desktops_working_day)
{
    enum { CELLS = 1 << 27 };
    struct world *world = make_morning(3, 1);
    const struct client *client = submit(
        world, 0,
        (struct recipe){.shape = {1, 1, CELLS}, .steps = (int64_t)(3 * SPEED * 4 * HOUR / SECOND / CELLS)});
    live(world, MINUTE);
    const struct member *root = world->machines->member;
    struct pool pool = {0};
    struct job_status job = status_of_job(root, jobs_find(&root->runtime.jobs, client->job_key), &pool);
    ck_assert(job.has_eta);
    ck_assert_double_eq_tol(job.eta_s * SECOND / HOUR, 5.25, 0.4);
    pool_free(&pool);
    world_free(world);
}
