#include "commands/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    WEEKS_DAYS = 21,
    WEEKS_NODES = 100,
    WEEKS_DESKTOPS = 60,
    /* The field of the weeks is this many times smaller than 2048^3, and so are the rates of links and disks.
     */
    WEEKS_SHRINKAGE = 128,
    BALANCE_NODES = 16,
};
#define TARGET_SHARE 0.9
#define WEEKS_TARGET_SHARE 0.95
#define NOISE 0.05
#define TARGET_REBALANCE_US (10 * SECOND)
#define REPAIR_US (10 * MINUTE)

struct setting {
    size_t nodes;
    struct recipe recipe;
    double spread; /* the fastest over the slowest */
    int64_t step_us;
    bool root_only_relays;
};

static double present_speed(const struct world *world)
{
    double speed = 0;
    for (const struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        speed += machine->member && machine->devices_count ? machine->workers[0].speed : 0;
    return speed;
}

/* The speeds are uniform in their logarithm, and the job never ends. */
static struct world *build(const struct figure_options *options, struct setting setting)
{
    struct world *world = world_create(options->seed, setting.nodes, 1, audit_create());
    world->detail = options->detail;
    setting.recipe.steps = JOB_MAX_STEPS;
    setting.recipe.radius = setting.recipe.best_steps = 1;
    world->clients->workload = workloads_add(&world->workloads, &setting.recipe);
    double sum = 0;
    for (size_t i = setting.root_only_relays; i < world->count; i++) {
        machine_add_device(&world->machines[i], pow(setting.spread, random_unit(&world->random)));
        sum += world->machines[i].workers[0].speed;
    }
    double scale = (double)world->clients->workload->plan->cells * SECOND / (double)setting.step_us / sum;
    for (size_t i = setting.root_only_relays; i < world->count; i++)
        world->machines[i].devices[0].nominal = world->machines[i].workers[0].speed *= scale;
    return world;
}

static int64_t job_step(const struct world *world)
{
    const struct machine *root = world_root(world);
    return root && machine_record(root, world->clients->job_key)
               ? machine_record(root, world->clients->job_key)->step
               : 0;
}

static bool has_stepped(const struct world *world)
{
    return job_step(world) > 0;
}

void figure_launch(struct world *world, int64_t warm_up_us)
{
    for (size_t i = 0; i < world->count; i++)
        machine_start(&world->machines[i]);
    world->clients->min_nodes = (int64_t)world->count;
    client_start(world->clients);
    if (!world_run(world, HOUR, has_stepped))
        world_fail(world, "the job does not start");
    world_run(world, warm_up_us, NULL);
}

/* The share of the machines' summed speed that goes into the job over the next stretch of time. */
static double measure_share(struct world *world, int64_t span_us)
{
    double before = *world->clients->workload->updates;
    world_run(world, span_us, NULL);
    return (*world->clients->workload->updates - before) / (present_speed(world) * (double)span_us / SECOND);
}

bool figure_conclude(struct world *world, bool meets_target)
{
    bool is_sound = !*world->violation;
    if (!is_sound)
        printf("%s\n", world->violation);
    world_free(world);
    return is_sound && meets_target;
}

static void crash_someone(void *subject, int64_t is_first)
{
    struct world *world = subject;
    struct machine *victim;
    do
        victim = &world->machines[world_between(world, 0, (int64_t)world->count - 1)];
    while (!victim->member);
    if (!is_first) {
        (world_chance(world, 0.5) ? machine_crash : machine_cut_power)(victim);
        machine_start_after(victim, REPAIR_US);
    }
    agenda_after(&world->agenda, (int64_t)(-log(1 - random_unit(&world->random)) * HOUR), crash_someone,
                 world, 0);
}

static void begin_working_day(void *subject, int64_t detail)
{
    (void)detail;
    struct machine *desktop = subject;
    desktop->restart_us = world_between(desktop->world, 8 * HOUR, 10 * HOUR);
    machine_leave(desktop);
}

/* Returns the cell updates that the machines present could have made. */
static double live_one_day(struct world *world)
{
    for (size_t i = 0; i < world->count; i++)
        if (world->machines[i].is_desktop)
            agenda_after(&world->agenda, world_between(world, 8 * HOUR, 9 * HOUR), begin_working_day,
                         &world->machines[i], 0);
    double offered = 0;
    for (int64_t lived_us = 0; lived_us < DAY && !*world->violation; lived_us += 10 * SECOND) {
        offered += present_speed(world) * 10;
        world_run(world, 10 * SECOND, NULL);
    }
    return offered;
}

bool figure_weeks(const struct figure_options *options)
{
    struct world *world = build(options, (struct setting){.nodes = WEEKS_NODES,
                                                          .recipe = {.shape = {1, 1, 1 << 26}},
                                                          .spread = 4,
                                                          .step_us = 30 * SECOND});
    world->timeout_us = 2 * MINUTE;
    world->clients->poll_gap_us = 10 * MINUTE;
    world->network.bytes_per_us /= WEEKS_SHRINKAGE;
    for (size_t i = 0; i < world->count; i++) {
        world->machines[i].is_desktop = i >= WEEKS_NODES - WEEKS_DESKTOPS;
        world->machines[i].disk.bytes_per_us /= WEEKS_SHRINKAGE;
    }
    figure_launch(world, 10 * MINUTE);
    double undisturbed = measure_share(world, HOUR), offered = 0, share = 0;
    printf("without failures: %.1f%% of the summed speed\n", 100 * undisturbed);
    int64_t first_step = job_step(world);
    crash_someone(world, true);
    for (int64_t day = 1; day <= (options->days ? options->days : WEEKS_DAYS) && !*world->violation; day++) {
        offered += live_one_day(world);
        share = (double)((job_step(world) - first_step) * world->clients->workload->plan->cells) / offered;
        printf("day %" PRId64 ": %" PRId64 " nodes lost, %" PRId64
               " steps; %.1f%% of the summed speed of the machines "
               "present, %.1f%% of their speed without failures\n",
               day, audit_of(world)->drops, job_step(world) - first_step, 100 * share,
               100 * share / undisturbed);
    }
    return figure_conclude(world, share / undisturbed >= WEEKS_TARGET_SHARE);
}

static bool measure_scale(const struct figure_options *options, size_t nodes)
{
    const int64_t span_us = MINUTE;
    struct world *world =
        build(options, (struct setting){.nodes = nodes,
                                        .recipe = {.shape = {1024, 1024, 1024}, .checkpoint_every_us = DAY},
                                        .spread = 100,
                                        .step_us = SECOND,
                                        .root_only_relays = true});
    world->clients->poll_gap_us = SECOND;
    world->network.bytes_per_us *= 10;
    figure_launch(world, 20 * SECOND);
    struct host *root = &world->machines[0].host;
    root->packets = root->control_bytes = 0;
    double share = measure_share(world, span_us), span_s = (double)span_us / SECOND;
    printf("%4zu nodes: %.1f%% of the summed speed; the root handles %.0f packets and %.1f kB a second\n",
           nodes, 100 * share, (double)root->packets / span_s, (double)root->control_bytes / span_s / 1000);
    return figure_conclude(world, share >= TARGET_SHARE);
}

bool figure_scale(const struct figure_options *options)
{
    if (options->nodes)
        return measure_scale(options, options->nodes);
    bool all_meet = true;
    for (size_t nodes = 10; nodes <= 1000; nodes *= 10)
        all_meet &= measure_scale(options, nodes);
    return all_meet;
}

static bool is_balanced(const struct world *world)
{
    double fair_s = (double)world->clients->workload->plan->cells / present_speed(world);
    for (size_t i = 0; i < world->count; i++) {
        const struct worker *worker = world->machines[i].workers;
        if ((double)worker->cells / worker->speed * TARGET_SHARE > fair_s)
            return false;
    }
    return true;
}

static void shake_speeds(struct world *world, double noise)
{
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        machine->workers[0].speed =
            machine->devices[0].nominal * (1 + noise * (2 * random_unit(&world->random) - 1));
}

bool figure_balance(const struct figure_options *options)
{
    size_t nodes = options->nodes ? options->nodes : BALANCE_NODES;
    struct world *world = build(options, (struct setting){.nodes = nodes,
                                                          .recipe = {.shape = {512, 512, 512}},
                                                          .spread = 4,
                                                          .step_us = 200 * MILLISECOND});
    figure_launch(world, 10 * SECOND);
    int64_t moved = -machine_record(world->machines, world->clients->job_key)->traffic.moved;
    for (int64_t lived_us = 0; lived_us < 2 * MINUTE; lived_us += SECOND) {
        shake_speeds(world, NOISE);
        world_run(world, SECOND, NULL);
    }
    moved += machine_record(world->machines, world->clients->job_key)->traffic.moved;
    printf("speeds that change by up to %.0f%% each second for two minutes move %" PRId64 " bytes\n",
           100 * NOISE, moved);
    shake_speeds(world, 0);
    world->machines[world_between(world, 0, (int64_t)nodes - 1)].workers[0].speed /= 2;
    int64_t halved_at = world->agenda.now;
    bool recovers = world_run(world, MINUTE, is_balanced);
    int64_t took_us = world->agenda.now - halved_at;
    printf("after one node's speed halves, balance is %s after %.1f s\n", recovers ? "back" : "not back",
           (double)took_us / SECOND);
    return figure_conclude(world, !moved && took_us <= TARGET_REBALANCE_US);
}
