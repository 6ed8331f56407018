/* Chooses how wide the CPU kernel's rows and vectors are, and how many planes each stage takes at once. */
#include "compute/driver/cpu.h"

#include "base/units.h"
#include "kernel_texts.h"

#include <inttypes.h>

enum { MOST_LANES = 32, MOST_GROUP = 4 };
/* A stage with more values under way than this runs out of registers. */
enum { FEW_RESULTS = 8, MOST_SHARED_READS = 1000 };

struct variants {
    int64_t width; /* the columns that it takes at once */
    int64_t group; /* and the planes; 0 if they have no loads to share */
};

static void choose_rows(struct cpu *cpu)
{
    const struct model *model = cpu->base.model;
    const struct plan *plan = model->plan;
    struct cpu_geometry *geometry = &cpu->geometry;
    int64_t widest_type = 1, row = plan->layout.shape[model->axes[2]], reach[3];
    model_turn(model, model->reach, reach);
    for (size_t f = 0; f < model->job->fields_count; f++)
        widest_type = max64(widest_type, type_bytes(model->job->fields[f].type));
    /* Narrow vectors go two at a time, so that one computes while the other waits for its last result. */
    geometry->lanes = min64(min64(2 * cpu->base.cl->vector_bytes, LINE_BYTES) / widest_type, MOST_LANES);
    while (geometry->lanes > max64(row, 4))
        geometry->lanes /= 2;
    geometry->row_shift = reach[1] ? reach[1] + 1 : 0;

    /* The more axes a tile must be deep in, the fewer bytes a row may take. */
    int64_t row_bytes = reach[0] && reach[1] ? 2 * KIB : model->job->axes > 1 ? 4 * KIB : 8 * KIB;
    int64_t border = max64(pass_make(model, 0, model->init, 1).depth[model->axes[2]], reach[2]);
    int64_t columns =
        max64(round_up(row_bytes / plan->state.cell_bytes, 64), max64(256, 4 * border + 4 * geometry->lanes));
    bool rows_are_whole = row <= columns + columns / 2 && plan->layout.grid[model->axes[2]] == 1;
    geometry->widest_row = rows_are_whole ? row : columns + (border ? columns / 8 : 0);
    geometry->pitch = round_up(reach[2], geometry->lanes) +
                      round_up(geometry->widest_row + reach[2], max64(geometry->lanes, 8));
    if (geometry->pitch * widest_type % KIB == 0) /* or a column would keep to a few of the cache's sets */
        geometry->pitch += LINE_BYTES / widest_type;
}

static struct variants choose_variants(const struct cpu *cpu, int64_t index)
{
    const struct model *model = cpu->base.model;
    const struct footprint *footprint = model->footprint;
    int64_t lanes = cpu->geometry.lanes, results = 0, shared = 0;
    int64_t halves = cpu->base.cl->vector_bytes < LINE_BYTES && lanes > 4 ? 2 : 1;
    /* Terms are gathered a whole vector of one plane at a time. */
    for (size_t c = 0;
         index < model->init && !model->stages[index].reductions && c < footprint->components_count; c++) {
        struct reads reads = footprint_reads(footprint, (size_t)index, c);
        int64_t side[3];
        for (int axis = 0; axis < 3; axis++)
            side[axis] = reads.border.below[axis] + reads.border.above[axis] + 1;
        results += model->stages[index].writes[footprint->components[c].field];
        shared += reads.any && side[model->axes[0]] > 1 ? side[0] * side[1] * side[2] : 0;
    }
    struct variants variants = {.width = results > FEW_RESULTS ? lanes / halves : lanes};
    for (int64_t group = 2; shared && shared <= MOST_SHARED_READS && group * halves <= MOST_GROUP &&
                            group * halves * results <= FEW_RESULTS;
         group *= 2)
        variants.group = group;
    return variants;
}

static const char *variant(const char *name, const char *planes, const char *width, struct pool *pool)
{
    return pool_format(pool, "#define GN_VARIANT GN_AT(%s)\n#define GN_PLANES %s\n#define GN_WIDTH %s\n%s",
                       name, planes, width, strchr(kernel_cpu_stage, '\n') + 1);
}

struct driver_source cpu_source(struct cpu *cpu, struct pool *pool)
{
    const struct model *model = cpu->base.model;
    struct cpu_geometry *geometry = &cpu->geometry;
    const char *stages = "";
    choose_rows(cpu);
    geometry->most_group = 1;
    for (int s = 0; s < model->control; s++) {
        if (model->stages[s].body != s)
            continue;
        struct variants variants = choose_variants(cpu, s);
        geometry->most_group = max64(geometry->most_group, variants.group);
        stages =
            pool_format(pool, "%s#define GN_STAGE_WIDTH_%d %" PRId64 "\n#define GN_GROUP_%d %" PRId64 "\n",
                        stages, s, variants.width, s, variants.group);
    }
    return (struct driver_source){
        .definitions = pool_format(pool,
                                   "#define GN_LANES %" PRId64 "\n#define GN_PITCH %" PRId64
                                   "\n#define GN_ROW_SHIFT %" PRId64 "\n#define GN_MOST_GROUP %" PRId64
                                   "\n#define GN_HAS_LEGS %d\n%s",
                                   geometry->lanes, geometry->pitch, geometry->row_shift,
                                   geometry->most_group, model->plan->legs.count > 0, stages),
        .terms = kernel_cpu_total,
        .has_f64_terms = true,
        .place = kernel_cpu_place,
        .helpers = pool_format(pool, "%s%s%s%s%s%s%s", kernel_cpu_planes, kernel_cpu_moves, kernel_cpu_edges,
                               kernel_cpu_sweep, kernel_cpu_terms, kernel_cpu_taps, kernel_cpu_sources),
        .stage = pool_format(pool, "\n%s%s%s", variant("gn_cells", "1", "1", pool),
                             variant("gn_rows", "1", "GN_AT(GN_STAGE_WIDTH)", pool),
                             variant("gn_groups", "GN_AT(GN_GROUP)", "GN_AT(GN_STAGE_WIDTH)", pool)),
        .kernels = pool_format(pool, "%s%s%s", kernel_cpu_run, kernel_cpu_in_place, kernel_cpu)};
}
