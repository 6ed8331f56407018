/* The samples that a CPU's pass takes on its way. */
#include "compute/driver/cpu.h"

static struct gn_tap describe_tap(const struct model *model, const struct tap *tap)
{
    const int64_t *count = tap->cells.count;
    struct gn_tap described = {.field = (int64_t)tap->field,
                               .points = (uintptr_t)tap->points.at,
                               .point_count = (int64_t)tap->points.count};
    model_turn(model, tap->cells.start, described.start);
    model_turn(model, tap->cells.stride, described.stride);
    model_turn(model, count, described.count);
    model_turn(model, (int64_t[]){count[1] * count[2], count[2], 1}, described.pitch);
    return described;
}

/* The state after the pass is the next one's to sample, if there is one. */
static struct reduction *totals_at(const struct pass *pass, int64_t steps_in)
{
    int64_t step = pass->step + steps_in;
    return steps_in < pass->steps || step == pass->watch->end ? watch_totals(pass->watch, step) : NULL;
}

int64_t cpu_plan_samples(const struct cpu *cpu, const struct pass *pass, struct workspace *space)
{
    const struct model *model = cpu->base.model;
    struct gn_pass *launch = space->pass;
    int64_t sample_bytes = (int64_t)(pass_reducer(model, pass)->reductions * sizeof(struct gn_total)),
            bytes = 0;
    launch->samples = 0;
    if (!pass->watch)
        return pass->totals ? sample_bytes : 0;
    space->samples.count = space->taps.count = space->owned.count = 0;
    vec_each (tap, &pass->watch->taps)
        vec_push(&space->taps, describe_tap(model, tap));
    vec_each (box, pass->watch->owned)
        vec_push(&space->owned, model_turn_box(model, *box));
    for (int64_t steps_in = 0; steps_in <= pass->steps; steps_in++) {
        vec_push(&space->samples, totals_at(pass, steps_in) ? (uint64_t)(launch->totals_offset + bytes) : 0);
        bytes += *vec_last(&space->samples) ? sample_bytes : 0;
        vec_each (tap, &pass->watch->taps)
            vec_push(&space->samples, steps_in < pass->steps
                                          ? (uintptr_t)watch_sample(pass->watch, tap, pass->step + steps_in)
                                          : 0);
    }
    launch->samples = (uintptr_t)space->samples.at;
    launch->taps = (uintptr_t)space->taps.at;
    launch->tap_count = (int64_t)space->taps.count;
    launch->owned = (uintptr_t)space->owned.at;
    launch->owned_count = (int64_t)space->owned.count;
    return bytes;
}

/* Returns the offset of the next sample's totals. */
static int64_t add_totals(const struct model *model, const struct pass *pass, const struct workspace *space,
                          int64_t offset, struct reduction *into)
{
    const struct model_stage *stage = pass_reducer(model, pass);
    for (int64_t thread = 0; into && thread < space->pass->threads; thread++)
        totals_merge(
            into, model->job, stage,
            (const struct gn_total *)(space->scratch + thread * space->pass->scratch_bytes + offset));
    return into ? offset + (int64_t)(stage->reductions * sizeof(struct gn_total)) : offset;
}

void cpu_gather_totals(const struct cpu *cpu, const struct pass *pass, const struct workspace *space)
{
    int64_t offset = add_totals(cpu->base.model, pass, space, space->pass->totals_offset, pass->totals);
    for (int64_t steps_in = 0; pass->watch && steps_in <= pass->steps; steps_in++)
        offset = add_totals(cpu->base.model, pass, space, offset, totals_at(pass, steps_in));
}
