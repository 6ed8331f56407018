/* A flow's commands on desktops, and on nodes that have no sandbox. */
#include "archive/past_job.h"
#include "audit/audit.h"
#include "node/member/internal.h"
#include "unit.h"

#define RUN_US (10 * MINUTE)

static void live(struct world *world, int64_t span_us)
{
    world_run(world, span_us, NULL);
    ck_assert_str_eq(world->violation, "");
}

static void submit_flow(struct world *world, struct flow_recipe recipe)
{
    recipe.policy = "";
    world->flow_clients_count = 1;
    flow_client_init(world->flow_clients, world, 0);
    flow_client_submit(world->flow_clients, flow_workloads_add(&world->flow_workloads, &recipe), false);
    live(world, MINUTE);
}

/* The root runs no commands, and the second machine gets the flow's one task. A third is yet to start. */
static struct world *start_flow(const char *sandbox_gap)
{
    struct world *world = world_create(1, 3, 0, audit_create());
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].command_cores = i > 0;
        world->machines[i].suspend_us = 2 * RUN_US;
    }
    world->machines[1].sandbox_gap = sandbox_gap;
    for (size_t i = 0; i < 2; i++) {
        machine_start(&world->machines[i]);
        live(world, SECOND);
    }
    submit_flow(world, (struct flow_recipe){.tasks = {{.cores = 1, .run_us = RUN_US}}, .tasks_count = 1});
    return world;
}

static const struct job_record *flow_of(const struct world *world)
{
    return machine_record(world->machines, world->flow_clients->session.job_key);
}

static bool has_task(const struct world *world, size_t machine)
{
    return executors_busy_cores(&world->machines[machine]) > 0;
}

TEST(a_task_goes_on_where_it_was_when_the_user_has_gone)
{
    struct world *world = start_flow(NULL);
    machine_set_desktop_user(&world->machines[1], true);
    live(world, RUN_US);
    ck_assert_int_eq(flow_of(world)->state, JOB_WAITING);
    ck_assert_ptr_nonnull(strstr(flow_of(world)->reason, "is suspended"));
    machine_set_desktop_user(&world->machines[1], false);
    live(world, RUN_US - MINUTE - 10 * SECOND);
    ck_assert_int_eq(flow_of(world)->state, JOB_RUNNING);
    live(world, 20 * SECOND);
    ck_assert_int_eq(flow_of(world)->state, JOB_DONE);
    world_free(world);
}

TEST(a_suspended_task_moves_to_an_idle_node_once_it_has_waited_as_long_as_it_ran)
{
    struct world *world = start_flow(NULL);
    machine_start(&world->machines[2]);
    live(world, MINUTE);
    machine_set_desktop_user(&world->machines[1], true);
    live(world, 110 * SECOND);
    ck_assert(has_task(world, 1) && !has_task(world, 2));
    live(world, 20 * SECOND);
    ck_assert(!has_task(world, 1) && has_task(world, 2));
    world_free(world);
}

TEST(a_task_gives_the_memory_back_if_the_user_stays)
{
    struct world *world = start_flow(NULL);
    machine_set_desktop_user(&world->machines[1], true);
    live(world, 2 * RUN_US - SECOND);
    ck_assert(has_task(world, 1));
    live(world, 2 * SECOND);
    ck_assert(!has_task(world, 1));
    world_free(world);
}

TEST(a_guests_task_waits_for_a_node_with_a_sandbox_and_says_so)
{
    struct world *world = start_flow("it has no Landlock");
    ck_assert(has_task(world, 1));
    ((struct job_record *)flow_of(world))->is_from_user = true;
    machine_set_desktop_user(&world->machines[1], true);
    live(world, 2 * RUN_US + SECOND);
    machine_set_desktop_user(&world->machines[1], false);
    live(world, MINUTE);
    ck_assert(!has_task(world, 1));
    ck_assert_ptr_nonnull(strstr(flow_of(world)->reason, "lacks (it has no Landlock)"));
    machine_start(&world->machines[2]);
    live(world, MINUTE);
    ck_assert(has_task(world, 2) && world->machines[2].executors.at[0]->order->is_confined);
    world_free(world);
}

TEST(a_suspended_task_is_not_ended_for_room_in_another_zone_and_costs_no_cores)
{
    struct world *world = world_create(1, 2, 0, audit_create());
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].zone = i ? "lab" : "hall";
        world->machines[i].command_cores = 4;
        world->machines[i].suspend_us = 2 * RUN_US;
        machine_start(&world->machines[i]);
        live(world, SECOND);
    }
    submit_flow(world, (struct flow_recipe){.tasks = {{.cores = 2, .zone = "lab", .run_us = RUN_US}},
                                            .tasks_count = 1});
    machine_set_desktop_user(&world->machines[1], true);
    live(world, 3 * MINUTE);
    ck_assert(has_task(world, 1));
    struct pool pool = {0};
    struct past_job job = past_job_of(flow_of(world), &pool);
    ck_assert_double_eq_tol(past_job_core_seconds(&job, 0, INT64_MAX), 2 * 60, 4);
    ck_assert_uint_eq(job.nodes_count, 1);
    pool_free(&pool);
    world_free(world);
}

TEST(commands_are_told_their_own_gpus)
{
    struct world *world = world_create(1, 1, 0, audit_create());
    struct machine *server = world->machines;
    for (size_t d = 0; d < 4; d++) {
        machine_add_device(server, 1e8);
        server->devices[d].is_gpu = d > 0;
        server->devices[d].threads = d ? 0 : 8;
        server->devices[d].index = 2 * (int64_t)d;
    }
    server->command_cores = 8;
    machine_start(server);
    live(world, SECOND);
    struct task_recipe pair = {.cores = 1, .gpus = 2, .run_us = RUN_US},
                       one = {.cores = 1, .gpus = 1, .run_us = RUN_US / 2};
    submit_flow(world, (struct flow_recipe){.tasks = {pair, one, one}, .tasks_count = 3});
    ck_assert_uint_eq(server->executors.count, 2);
    for (size_t i = 0; i < server->executors.count; i++) {
        const struct flow_task *task = &server->executors.at[i]->order->task;
        ck_assert_str_eq(task->settings[task->settings_count - 1], i ? "GRID_GPUS=6" : "GRID_GPUS=2,4");
    }
    world_free(world);
}

/* The new root shares the node out afresh, while the first flow's task still fills it. */
TEST_ROUNDS(a_new_root_gives_no_flow_the_cores_of_anothers_running_task, 4)
{
    struct world *world = world_create((uint64_t)_i, 2, 1, audit_create());
    struct machine *server = &world->machines[1];
    machine_add_device(server, 1e8);
    server->devices->threads = 3 + _i;
    server->command_cores = 2;
    for (size_t i = 0; i < world->count; i++) {
        machine_start(&world->machines[i]);
        live(world, SECOND);
    }
    struct task_recipe wide = {.cores = 2, .run_us = RUN_US}, narrow = {.cores = 1, .run_us = RUN_US};
    submit_flow(world, (struct flow_recipe){.tasks = {wide, narrow}, .tasks_count = 2});
    struct flow_recipe other = {.identity = 1, .policy = "", .tasks = {narrow}, .tasks_count = 1};
    flow_client_init(&world->flow_clients[world->flow_clients_count++], world, 1);
    flow_client_submit(&world->flow_clients[1], flow_workloads_add(&world->flow_workloads, &other), false);
    world->clients->workload = workloads_add(
        &world->workloads,
        &(struct recipe){.shape = {256, 256, 256}, .steps = JOB_MAX_STEPS, .radius = 1, .best_steps = 1});
    client_start(world->clients);
    live(world, SECOND);
    world->injected.any = true;
    machine_crash(world->machines);
    live(world, MINUTE);
    ck_assert_int_eq(executors_busy_cores(server), 2);
    world_free(world);
}
