#include "history/flow_users.h"

enum { MOST_CORES = 4, MOST_RETRIES = 2, MOST_EDITS = 4 };

/* One draw a statement: the order within an initialiser is the compiler's choice. */
static struct task_recipe draw_task(struct world *world, size_t files, int64_t duration_us)
{
    struct task_recipe task = {0};
    for (int64_t inputs = world_between(world, 0, 3); inputs > 0; inputs--)
        task.inputs |= UINT64_C(1) << world_between(world, 0, (int64_t)files - 1);
    task.outputs_count = world_chance(world, 0.1) ? 0 : (size_t)world_between(world, 1, RECIPE_OUTPUTS);
    task.cores = world_spread(world, 1, world->machines->command_cores);
    task.retries = world_between(world, 0, MOST_RETRIES);
    task.run_us = world_spread(world, MILLISECOND, duration_us);
    if (world_chance(world, 0.15))
        task.failures = world_chance(world, 0.2) ? FAILS_ALWAYS : world_between(world, 1, MOST_RETRIES + 1);
    if (world_chance(world, 0.2))
        task.limit_us = world_chance(world, 0.15) ? task.run_us / 2 : 2 * task.run_us;
    return task;
}

static void submit_flow(void *subject, int64_t duration_us)
{
    static const char *const POLICIES[] = {"", "heft", "backfill", "graphene", "spear"};
    struct flow_client *client = subject;
    struct world *world = client->caller.world;
    struct flow_recipe recipe = {.identity = (uint64_t)(client - world->flow_clients)};
    recipe.policy = POLICIES[world_between(world, 0, COUNT_OF(POLICIES) - 1)];
    recipe.tasks_count = (size_t)world_between(world, 1, RECIPE_TASKS);
    for (size_t f = 0; f < RECIPE_SOURCES; f++)
        recipe.source_versions[f] = world_between(world, 0, INT32_MAX);
    /* Those beyond the count are for an edit to add. */
    for (size_t t = 0, files = RECIPE_SOURCES; t < RECIPE_TASKS; files += recipe.tasks[t++].outputs_count)
        recipe.tasks[t] = draw_task(world, files, duration_us);
    flow_client_submit(client, flow_workloads_add(&world->flow_workloads, &recipe), false);
}

/* A limit is never lowered, as a task that was done would stay so. */
static void edit(struct world *world, struct flow_recipe *recipe)
{
    struct task_recipe *task = &recipe->tasks[world_between(world, 0, (int64_t)recipe->tasks_count - 1)];
    enum { SOURCE, EFFECT, COMMENT, TASKS, MEND } kind = world_between(world, SOURCE, MEND);
    if (kind == SOURCE)
        recipe->source_versions[world_between(world, 0, RECIPE_SOURCES - 1)] ^= 1;
    task->effect += kind == EFFECT;
    task->comment += kind == COMMENT;
    if (kind == TASKS)
        recipe->tasks_count = (size_t)world_between(world, 1, RECIPE_TASKS);
    for (task = recipe->tasks; kind == MEND && task < recipe->tasks + recipe->tasks_count; task++) {
        task->failures = max64(task->failures, 0);
        task->limit_us = task->limit_us < task->run_us ? 0 : task->limit_us;
    }
}

static void run_again(void *subject, int64_t detail)
{
    (void)detail;
    struct flow_client *client = subject;
    struct world *world = client->caller.world;
    struct flow_recipe recipe = client->workload->recipe;
    for (int64_t edits = world_between(world, 0, 2); edits > 0; edits--)
        edit(world, &recipe);
    if (world_chance(world, 0.15))
        flow_client_lose_folder(client);
    flow_client_submit(client, flow_workloads_add(&world->flow_workloads, &recipe), world_chance(world, 0.1));
}

static void schedule_user(struct world *world, struct flow_client *client, int64_t duration_us)
{
    int64_t at = world_between(world, 0, duration_us);
    agenda_after(&world->agenda, at, submit_flow, client, duration_us / 2);
    for (int64_t edits = world_between(world, 0, MOST_EDITS); edits > 0; edits--) {
        at += world_chance(world, 0.3) ? world_spread(world, 100, SECOND)
                                       : world_between(world, 0, 2 * duration_us);
        agenda_after(&world->agenda, at, run_again, client, 0);
    }
    world->users_rest_at = max64(world->users_rest_at, world->agenda.now + at);
}

void flow_users_schedule(struct world *world, int64_t duration_us)
{
    /* The first machine always returns, and no task is too wide for it. */
    for (size_t i = 0; i < world->count; i++)
        world->machines[i].command_cores = world_between(world, !i, MOST_CORES);
    for (size_t i = 0; i < world->count; i++) {
        struct machine *machine = &world->machines[i];
        machine->suspend_us = i % 3 == 2 ? duration_us / 8 : HOUR;
        machine->confines_all = i % 2 && !machine->devices_count;
        machine->sandbox_gap = i % 4 == 3 ? "it has no Landlock" : NULL;
    }
    world->flow_clients_count = world_chance(world, 0.3) ? FLOW_CLIENTS : 1;
    for (size_t i = 0; i < world->flow_clients_count; i++) {
        flow_client_init(&world->flow_clients[i], world, i);
        schedule_user(world, &world->flow_clients[i], duration_us);
    }
}
