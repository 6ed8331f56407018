/* The case that gridnode is made for: 100 unequal machines on an office's switches, with a job that fills
 * half of their memory. */
#include "commands/figures.h"

#include <math.h>
#include <stdio.h>

enum { MACHINES = 100, MACHINES_PER_SWITCH = 23, BOUND_HALVINGS = 60 };
#define MEMORY_BYTES (16 * GIB)
#define SPREAD 100.0
#define TARGET_SHARE 0.8

struct kernel {
    const char *name;
    int64_t components;
    double face_bytes;    /* the least that must cross a cell's face in a step, each way */
    double slowest_speed; /* cell updates a second */
    int64_t best_steps;   /* these two are as a worker finds them on Zen 3 */
    double pass_cost;
};

static const struct kernel KERNELS[] = {{"heat", 1, 4, 200e6, 7, 1.3}, {"D3Q19", 19, 20, 5e6, 3, 0.5}};

static struct world *build(const struct figure_options *options, const struct kernel *kernel, bool has_zones)
{
    static const char *const ZONES[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    size_t count = options->nodes ? options->nodes : MACHINES;
    size_t switches = (size_t)divide_up((int64_t)count, MACHINES_PER_SWITCH);
    struct world *world = world_create(options->seed, count, 1, audit_create());
    double cells =
        (double)count * MEMORY_BYTES / 2 / (double)(3 * sizeof(float)) / (double)kernel->components;
    int64_t side = llround(cbrt(cells));
    world->detail = options->detail;
    world->clients->poll_gap_us = SECOND;
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {side, side, side},
                                                          .steps = JOB_MAX_STEPS,
                                                          .components = kernel->components,
                                                          .radius = 1,
                                                          .streams = kernel->components > 1,
                                                          .checkpoint_every_us = DAY,
                                                          .best_steps = kernel->best_steps,
                                                          .pass_cost = kernel->pass_cost});
    for (size_t n = 0; n < switches; n++)
        vec_push(&world->network.switches, (struct uplink){0});
    for (size_t i = 0; i < count; i++) {
        struct machine *machine = &world->machines[i];
        machine_add_device(machine, kernel->slowest_speed * pow(SPREAD, random_unit(&world->random)));
        machine->devices[0].memory = MEMORY_BYTES;
        machine->devices[0].threads = 8;
        machine->host.on_switch = i / MACHINES_PER_SWITCH;
    }
    /* Machines are not started switch by switch. */
    for (size_t i = count; i-- > 1;) {
        size_t *other = &world->machines[world_between(world, 0, (int64_t)i)].host.on_switch, own = *other;
        *other = world->machines[i].host.on_switch;
        world->machines[i].host.on_switch = own;
    }
    for (size_t i = 0; has_zones && i < count; i++)
        world->machines[i].zone = ZONES[world->machines[i].host.on_switch % COUNT_OF(ZONES)];
    return world;
}

/* The most cells of a cube that can lie behind a link which carries so many faces in a step: in a corner,
 * along an edge, or behind one plane. */
static double most_behind(double side, double faces)
{
    return faces >= side * side ? INFINITY : fmax(pow(faces / 3, 1.5), faces * faces / 4 / side);
}

/* No split takes a step faster: each machine is held to its speed, its memory and its link, and each switch
 * to its uplink, all with the least surface that there is, and with no time lost to anything else. */
static double least_step_s(const struct world *world, const struct kernel *kernel)
{
    const struct plan *plan = world->clients->workload->plan;
    double side = (double)plan->layout.shape[0], low = 0, high = 1000;
    for (int n = 0; n < BOUND_HALVINGS; n++) {
        double step_s = (low + high) / 2, cells = 0;
        double behind_link =
            most_behind(side, world->network.bytes_per_us * SECOND * step_s / kernel->face_bytes);
        for (size_t on = 0; on < world->network.switches.count; on++) {
            double on_switch = 0;
            for (const struct machine *machine = world->machines; machine < world->machines + world->count;
                 machine++)
                if (machine->host.on_switch == on)
                    on_switch += fmin(fmin(machine->workers[0].speed * step_s, behind_link),
                                      (double)plan_cells_within(plan, MEMORY_BYTES));
            cells += fmin(on_switch, behind_link);
        }
        *(cells < (double)plan->cells ? &low : &high) = step_s;
    }
    return low;
}

static bool measure(const struct figure_options *options, const struct kernel *kernel, bool has_zones)
{
    const int64_t span_us = 2 * MINUTE;
    struct world *world = build(options, kernel, has_zones);
    figure_launch(world, MINUTE);
    double before = *world->clients->workload->updates, cells = (double)world->clients->workload->plan->cells;
    world_run(world, span_us, NULL);
    double step_s = (double)span_us / SECOND * cells / (*world->clients->workload->updates - before);
    double least_s = least_step_s(world, kernel);
    printf("%s on %lld^3, %s: a step takes %.2f s, and no split could take under %.2f s: %.0f%%\n",
           kernel->name, (long long)world->clients->workload->plan->layout.shape[0],
           has_zones ? "a zone for each switch" : "all in one zone", step_s, least_s, 100 * least_s / step_s);
    return figure_conclude(world, !has_zones || least_s / step_s >= TARGET_SHARE);
}

bool figure_switches(const struct figure_options *options)
{
    bool all_meet = true;
    for (size_t n = 0; n < 2 * COUNT_OF(KERNELS); n++)
        all_meet &= measure(options, &KERNELS[n % COUNT_OF(KERNELS)], n < COUNT_OF(KERNELS));
    return all_meet;
}
