#include "history/history.h"

#include "history/annals.h"
#include "history/faults.h"
#include "history/flow_users.h"
#include "history/revocations.h"
#include "history/sharers.h"
#include "history/users.h"
#include "node/member/internal.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_CLIENTS = 5,
    MOST_SHARED_NODES = 6, /* with more, jobs would seldom meet on one */
    BLOCK_CELLS = 1024,
    LARGE_GRID = 100, /* above this, histories are kept short */
    MOST_EXTENSIONS = 20,
    AUDITED_STEPS_FACTOR = 20,
    AUDITED_DURATION_FACTOR = 3,
    LONGEST_QUARANTINE_TIMEOUTS = 64, /* for which a root keeps a node out */
};
#define PATIENCE_US (2 * MINUTE)

static int64_t perhaps(struct world *world, double chance, int64_t low, int64_t high)
{
    return world_chance(world, chance) ? world_spread(world, low, high) : 0;
}

static void draw_shape(struct world *world, int64_t shape[3])
{
    int64_t nodes = (int64_t)world->count;
    double cells = (double)(BLOCK_CELLS * world_spread(world, nodes / 2, 8 * nodes));
    int64_t axes = world_between(world, 1, 3);
    for (int64_t axis = 0; axis < 3; axis++) {
        double fair = pow(cells, 1 / (double)(3 - axis)) * (axis < 2 ? 0.5 + random_unit(&world->random) : 1);
        shape[axis] = axis < 3 - axes ? 1 : max64((int64_t)fair, 2);
        cells /= (double)shape[axis];
    }
}

static void draw_solver(struct world *world, struct recipe *recipe)
{
    struct solver_recipe *solver = &recipe->solver;
    solver->rounds = world_spread(world, 1, 6);
    solver->outer_rounds = perhaps(world, 0.3, 1, 3);
    solver->test_every = world_spread(world, 1, 3);
    solver->predicts = world_chance(world, 0.5);
    solver->adapts = world_chance(world, 0.5);
    solver->corrects = world_chance(world, 0.5);
    solver->unmet_step = perhaps(world, 0.1, 1, recipe->steps);
}

static void draw_series(struct world *world, struct recipe *recipe)
{
    for (size_t n = 0; n < RECIPE_SERIES && world_chance(world, 0.25); n++) {
        recipe->series[n].every = world_spread(world, 1, recipe->steps);
        recipe->series[n].components = perhaps(world, 0.4, 16, 48);
        recipe->series[n].is_linear = world_chance(world, 0.5);
    }
}

/* Moves a job that is drawn from step 0 on to the step that it starts at. */
static void shift_to_start(struct world *world, struct recipe *recipe)
{
    int64_t start = recipe->start_step = perhaps(world, 0.2, 1, 1000);
    recipe->series_steps = start + recipe->steps + perhaps(world, 0.5, 1, recipe->steps);
    recipe->steps += start;
    recipe->until_step += recipe->until_step ? start : 0;
    recipe->solver.unmet_step += recipe->solver.unmet_step ? start : 0;
}

/* One draw a statement: the order within an initialiser is the compiler's choice. */
static struct recipe draw_recipe(struct world *world, int64_t most_steps, int64_t duration_us)
{
    struct recipe recipe = {0};
    draw_shape(world, recipe.shape);
    bool has_solver = world_chance(world, 0.25);
    recipe.steps =
        has_solver ? world_spread(world, 2, most_steps / 4 + 2) : world_spread(world, 4, most_steps);
    if (has_solver)
        draw_solver(world, &recipe);
    draw_series(world, &recipe);
    recipe.components = perhaps(world, 0.3, 2, 64);
    recipe.radius = perhaps(world, 0.8, 1, 2);
    recipe.is_periodic = world_chance(world, 0.4);
    recipe.has_input = world_chance(world, world->count > LARGE_GRID ? 0.1 : 0.4);
    recipe.monitor_every = perhaps(world, 0.4, 2, recipe.steps + 2);
    recipe.bins = perhaps(world, 0.2, 1, 3);
    recipe.until_by_clock = world_chance(world, 0.5);
    recipe.is_endless = world_chance(world, 0.3);
    recipe.feeds_kernel = world_chance(world, 0.4);
    recipe.until_step = perhaps(world, 0.3, recipe.steps / 2, recipe.steps);
    recipe.probe_every = perhaps(world, 0.25, 1, recipe.steps);
    recipe.view_every = perhaps(world, 0.3, 2, recipe.steps);
    recipe.snapshot_every = perhaps(world, 0.25, divide_up(recipe.steps, 3), recipe.steps);
    recipe.has_clock = world_chance(world, 0.5);
    recipe.views_by_time = world_chance(world, 0.6);
    recipe.has_initial_views = world_chance(world, 0.3);
    recipe.checkpoint_every_us = perhaps(world, 0.9, duration_us / 10, duration_us / 2);
    recipe.copies = perhaps(world, 0.2, 1, 3);
    recipe.best_steps = world_between(world, 1, 5);
    recipe.pass_cost = random_unit(&world->random);
    recipe.streams = world_chance(world, 0.5);
    recipe.compile_us = world_spread(world, MILLISECOND, 300 * MILLISECOND);
    return recipe;
}

static void give_job(struct client *client, struct recipe recipe)
{
    struct world *world = client->world;
    shift_to_start(world, &recipe);
    client->workload = workloads_add(&world->workloads, &recipe);
    recipe.steps = perhaps(world, 0.2, max64(recipe.start_step, 1), recipe.steps);
    if (recipe.steps && !recipe.until_step)
        client->prelude = workloads_add(&world->workloads, &recipe);
}

static void draw_machine(struct world *world, struct machine *machine, int64_t zones, int64_t spread)
{
    static const char *const ZONES[] = {"lab", "hall", "attic"};
    int64_t index = machine - world->machines;
    machine->zone = ZONES[world_between(world, 0, zones - 1)];
    machine->is_desktop = world_chance(world, 0.2);
    machine->disk.latency_us = world_spread(world, 200, 20 * MILLISECOND);
    machine->restart_us = world->timeout_us;
    if (index && world_chance(world, 0.3))
        machine->seed = world->machines[world_between(world, 0, index - 1)].host.address;
    int64_t devices = world_chance(world, 0.85) ? 1 : world_between(world, index < 2, 3);
    while (devices-- > 0)
        machine_add_device(machine, (double)world_spread(world, 1, spread));
}

/* Scales the speeds to the job's duration. */
static void fit_devices(struct world *world, int64_t duration_us)
{
    const struct workload *job = world->clients->workload;
    const struct plan *plan = job->plan;
    double steps = (double)(job->recipe.steps - job->recipe.start_step) * workload_step_cost(job);
    double speed = 0, devices = 0;
    for (size_t i = 0; i < world->count; i++)
        for (size_t d = 0; d < world->machines[i].devices_count; d++, devices++)
            speed += world->machines[i].workers[d].speed;
    double scale = (double)plan->cells * steps * SECOND / (double)duration_us / speed;
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        for (size_t d = 0; d < machine->devices_count; d++) {
            machine->workers[d].speed *= scale;
            machine->workers[d].noise = 0.1;
            machine->devices[d].nominal =
                machine->workers[d].speed * (0.7 + 0.6 * random_unit(&world->random));
            double cells =
                (double)plan->cells / devices * (1 + random_unit(&world->random)) + 2 * BLOCK_CELLS;
            if (world->has_tight_memory)
                machine->devices[d].memory = (int64_t)cells * plan_memory_per_cell(plan);
        }
    }
}

/* A frame must be short beside the job, or no audit could be afforded. */
static void suit_audits(struct world *world, struct recipe *recipe)
{
    recipe->steps *= AUDITED_STEPS_FACTOR;
    recipe->until_step *= AUDITED_STEPS_FACTOR;
    recipe->solver.unmet_step *= AUDITED_STEPS_FACTOR;
    for (size_t n = 0; n < RECIPE_SERIES; n++)
        recipe->series[n].every *= AUDITED_STEPS_FACTOR;
    recipe->view_every *= AUDITED_STEPS_FACTOR;
    recipe->snapshot_every *= AUDITED_STEPS_FACTOR;
    recipe->compile_us = min64(recipe->compile_us, 20 * MILLISECOND);
    recipe->verify = world_chance(world, 0.25) ? VERIFY_FULL : VERIFY_SAMPLE;
}

static void spoil_device(void *subject, int64_t detail)
{
    struct world *world = subject;
    struct machine *machine;
    (void)detail;
    do
        machine = &world->machines[world_between(world, 0, (int64_t)world->count - 1)];
    while (!machine->devices_count);
    struct worker *worker = &machine->workers[world_between(world, 0, (int64_t)machine->devices_count - 1)];
    worker->defect.errs_alike = world_chance(world, 0.25);
    worker->defect.is_one_flip = !worker->defect.errs_alike && world_chance(world, 0.1);
    worker->defect.rate = (double)world_spread(world, 20, 100) / 100;
    world->injected.defective = worker;
    world->injected.any = true;
    world_trace(world, machine->host.name, "== device %zu errs in %.0f%% of its frames%s", worker->device,
                100 * worker->defect.rate, worker->defect.errs_alike ? ", always alike" : "");
}

/* Some share a firewall, and so can dial each other. The first machine, and the last if it may be a loner,
 * stay open, and nobody is told to join through a machine that is not. */
static void draw_firewalls(struct world *world, bool has_users)
{
    double share = 0.2 + 0.8 * random_unit(&world->random);
    int64_t firewalls = world_spread(world, 1, (int64_t)world->count);
    for (struct machine *machine = world->machines + 1; machine < world->machines + world->count - has_users;
         machine++) {
        if (!world_chance(world, share))
            continue;
        machine->host.firewall = (int)world_between(world, 1, firewalls);
        world_trace(world, machine->host.name, "is behind firewall %d", machine->host.firewall);
        for (size_t i = 0; i < world->count; i++)
            if (world->machines[i].seed == machine->host.address)
                world->machines[i].seed = world->machines->host.address;
    }
}

static void build(struct world *world, int64_t duration_us, bool has_defect)
{
    world->fanout = world->count > LARGE_GRID ? 8 : world_spread(world, 1, 8);
    world->timeout_us = world_between(world, 1, 2) * (world->count > LARGE_GRID ? 2 * SECOND : SECOND);
    world->network.latency_us = world_spread(world, 50, 5 * MILLISECOND);
    struct recipe recipe = draw_recipe(world, world->count > LARGE_GRID ? 8 : 30, duration_us);
    if (has_defect)
        suit_audits(world, &recipe);
    give_job(world->clients, recipe);
    int64_t zones = world_between(world, 1, 3), spread = world_spread(world, 1, 30);
    for (size_t i = 0; i < world->count; i++)
        draw_machine(world, &world->machines[i], zones, spread);
    world->splits_among_all = world_chance(world, 0.3);
    world->has_tight_memory = world_chance(world, 0.15) && !has_defect;
    fit_devices(world, duration_us);
    world_trace(world, "job",
                "%zu nodes, timeout %s, %" PRId64 " blocks, %" PRId64 " steps, monitor %" PRId64
                ", probe %" PRId64 ", views %" PRId64 " and %" PRId64 ", %s input",
                world->count, units_duration(world->timeout_us).text,
                world->clients->workload->plan->layout.blocks, world->clients->workload->last_step,
                recipe.monitor_every, recipe.probe_every, recipe.view_every, recipe.snapshot_every,
                recipe.has_input ? "with" : "no");
    world_trace(world, "job",
                "starts at %" PRId64 ", %" PRId64 " by %" PRId64 " rounds, series %" PRId64 " and %" PRId64
                ", views by %s",
                world->clients->workload->recipe.start_step, recipe.solver.rounds, recipe.solver.outer_rounds,
                recipe.series[0].every, recipe.series[1].every,
                !recipe.views_by_time ? "step"
                : recipe.has_clock    ? "clock"
                                      : "time");
}

/* On the same shape, so that the devices' speeds suit it. */
static void submit_another(struct client *second, int64_t duration_us, struct job_needs needs)
{
    struct world *world = second->world;
    const struct recipe *first = &world->clients->workload->recipe;
    struct recipe recipe = draw_recipe(world, max64(first->steps - first->start_step, 4), duration_us);
    memcpy(recipe.series, first->series, sizeof recipe.series);
    memcpy(recipe.shape, first->shape, sizeof recipe.shape);
    recipe.components = first->components;
    recipe.seed = (uint64_t)(second - world->clients);
    recipe.needs = needs;
    give_job(second, recipe);
    second->priority = world_between(world, -1, 1);
    client_start(second);
}

static void submit_second_job(void *subject, int64_t duration_us)
{
    submit_another(&((struct world *)subject)->clients[1], duration_us, (struct job_needs){0});
}

static void submit_sharer(void *subject, int64_t duration_us)
{
    struct client *client = subject;
    if (!client->workload)
        submit_another(client, duration_us, sharers_draw_needs(client->world));
}

static void schedule_sharers(struct world *world, int64_t duration_us)
{
    sharers_divide_machines(world);
    for (size_t i = 2; i < MOST_CLIENTS; i++) {
        int64_t at = world_between(world, 0, duration_us);
        agenda_after(&world->agenda, at, submit_sharer, &world->clients[i], duration_us);
        world->users_rest_at = max64(world->users_rest_at, world->agenda.now + at);
    }
}

static void start(struct world *world, int64_t duration_us, bool has_users)
{
    if (has_users)
        users_schedule(world, 3 * duration_us);
    if (has_users && !world->has_tight_memory && world_chance(world, 0.2)) {
        users_isolate_loner(world);
        agenda_after(&world->agenda, world_between(world, 0, 6 * duration_us), users_join_loner, world, 0);
    }
    machine_start(world->machines);
    for (size_t i = 1; i < world->count; i++)
        machine_start_after(
            &world->machines[i],
            world_between(world, 0, world_chance(world, 0.1) ? duration_us : 20 * MILLISECOND));
    world->clients->min_nodes = perhaps(world, 0.3, 2, (int64_t)world->count);
    client_start(world->clients);
    if (world->count <= LARGE_GRID && world_chance(world, 0.25))
        agenda_after(&world->agenda, world_between(world, 0, duration_us), submit_second_job, world,
                     duration_us);
}

static bool has_begun(const struct world *world)
{
    return *world->clients->workload->updates > 0;
}

/* Half of the faults come hard on the heels of another: during the recovery from it. */
static void inject_faults(struct world *world, int64_t duration_us, bool planned_only)
{
    uint32_t kinds = faults_draw_kinds(world, planned_only);
    if (world->count > LARGE_GRID || world_chance(world, 0.5))
        world_run(world, PATIENCE_US, has_begun);
    int64_t count = world_spread(world, 1, world->count > LARGE_GRID ? 4 : 10);
    for (int number = 0; number < count; number++) {
        bool is_hard_on = number && world_chance(world, 0.5);
        world_run(world,
                  is_hard_on ? world_spread(world, 100, 2 * world->timeout_us)
                             : world_between(world, 0, 2 * duration_us / (count + 1) + duration_us / 3),
                  NULL);
        faults_inject(world, kinds, number);
    }
    world_run(world, world_between(world, 0, 5 * world->timeout_us), world_is_finished);
}

static bool all_is_well(const struct world *world)
{
    for (size_t i = 0; i < world->count; i++)
        if (!world->machines[i].member && !world->machines[i].is_retired)
            return false;
    return world_is_finished(world);
}

static bool is_computing(const struct world *world)
{
    for (const struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        for (size_t w = 0; w < MACHINE_WORKERS; w++)
            if (machine->workers[w].commands.count)
                return true;
    return false;
}

/* A flow that has waited for long is lent one node for a whole turn, which may be too narrow for its tasks.
 */
static bool flow_has_lease(const struct world *world)
{
    const struct machine *root = world_root(world);
    for (size_t i = 0; root && i < world->flow_clients_count; i++) {
        const struct job_entry *entry =
            jobs_find(&root->member->runtime.jobs, world->flow_clients[i].session.job_key);
        if (entry && entry->queue_entry.is_leased)
            return true;
    }
    return false;
}

/* A window that was granted while only the slowest device was left can take very long. And a job whose user
 * has left without supplying its input holds nodes for a minute, after which a job that lacked them waits a
 * minute more. */
static bool recovers(struct world *world)
{
    bool was_busy =
        false; /* a slow step may end just before a round does, and what waits for it needs time too */
    for (int round = 0; round < MOST_EXTENSIONS; round++) {
        bool is_busy = round > world->injected.edits && (is_computing(world) || flow_has_lease(world));
        if (round > world->injected.edits && !is_busy && !was_busy)
            return false;
        was_busy = is_busy;
        if (world_run(world, PATIENCE_US + LONGEST_QUARANTINE_TIMEOUTS * world->timeout_us, all_is_well))
            return true;
    }
    return false;
}

/* Such a job goes back to save its last state. */
static bool any_loop_runs_out(const struct world *world)
{
    vec_each (workload, &world->workloads.all)
        if ((*workload)->runs_out)
            return true;
    return false;
}

struct world *history_play(uint64_t seed, struct history_options options)
{
    size_t nodes = options.nodes;
    struct random dice = {~seed};
    if (options.has_shares && !nodes)
        nodes = (size_t)(2 + random_below(&dice, MOST_SHARED_NODES - 1));
    /* Most protocol races need few nodes, and small grids are quick. */
    double size = random_unit(&dice);
    struct world *world =
        world_create(hash_pair(seed, nodes), nodes ? nodes : (size_t)(3 * pow(31.0 / 3, size * size)),
                     MOST_CLIENTS, audit_create());
    world->detail = options.detail;
    int64_t duration_us =
        world_between(world, SECOND, 4 * SECOND) * (options.has_defect ? AUDITED_DURATION_FACTOR : 1);
    build(world, duration_us, options.has_defect);
    if (options.has_firewalls)
        draw_firewalls(world, options.has_users);
    if (options.has_defect)
        agenda_after(&world->agenda, world_between(world, 0, duration_us / 2), spoil_device, world, 0);
    if (options.has_shares)
        schedule_sharers(world, duration_us);
    if (options.has_flows)
        flow_users_schedule(world, duration_us);
    struct revocations *revocations = options.has_keys ? revocations_create(world) : NULL;
    start(world, duration_us, options.has_users);
    /* A hidden node takes a moment to join, in which most of a job and its faults would pass. */
    if (options.has_firewalls && !options.has_users && world_chance(world, 0.7)) {
        world->clients->min_nodes = (int64_t)world->count;
        world_run(world, PATIENCE_US, has_begun);
    }
    if (revocations)
        revocations_schedule(revocations, 3 * duration_us);
    inject_faults(world, duration_us, world_chance(world, 0.2));
    world_trace(world, "all", "== is healed");
    users_join_loner(world, 0);
    faults_heal(world, world_chance(world, 0.4));
    if (revocations)
        revocations_demand(revocations, PATIENCE_US + LONGEST_QUARANTINE_TIMEOUTS * world->timeout_us);
    if (!recovers(world))
        world_fail(world,
                   world_is_one_tree(world) ? "the job does not finish" : "the grid is not one tree again");
    if (!world->injected.any && !world->injected.absence && !world->injected.edits &&
        !any_loop_runs_out(world) && world_steps_redone(world) != 0)
        world_fail(world, "all was planned, yet %g steps were done twice", world_steps_redone(world));
    if (!*world->violation && !world_run(world, PATIENCE_US, annals_agree))
        world_fail(world, "the members' histories of jobs differ");
    return world;
}
