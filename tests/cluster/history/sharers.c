#include "history/sharers.h"

enum { MOST_THREADS = 6 };

void sharers_divide_machines(struct world *world)
{
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        for (size_t d = 0; d < machine->devices_count; d++) {
            machine->devices[d].is_gpu = d > 0 && world_chance(world, 0.7);
            machine->devices[d].threads =
                machine->devices[d].is_gpu ? 0 : world_between(world, 2, MOST_THREADS);
        }
    }
}

struct job_needs sharers_draw_needs(struct world *world)
{
    const struct machine *first = world->machines;
    struct job_needs needs = {0};
    if (world_chance(world, 0.3))
        return needs;
    needs.cores = world_between(world, 1, first->devices->threads);
    needs.gpus = first->devices[first->devices_count - 1].is_gpu && world_chance(world, 0.5);
    if (world_chance(world, 0.2))
        needs.memory = world_between(world, 1, first->devices->memory / 2);
    return needs;
}
