/* How large a CPU's tiles and their pieces are, and where a thread keeps their planes; see
 * kernels/cpu_planes.cl. */
#include "compute/driver/cpu.h"

#include <math.h>

enum {
    POINTWISE_DIVISOR =
        16, /* with no neighbours to keep, a tile takes this share of the core's cache: the first level */
    OUT_OF_CACHE_FACTOR = 64, /* blocks of so many times its size come from memory in every pass */
    MEMORY_DIVISOR = 64,      /* all threads' tiles keep to this share of the memory */
    IN_CACHE_FACTOR = 4,      /* and up to so many, they need not be asked for early */
    LEAST_SWEPT_CELLS = 8192,
    LEAST_BAND = 2,
    RING_STAGGER_BYTES = 13 * LINE_BYTES,
    BAND_PER_REACH = 16, /* a band reads the rows around it once more */
};

/* Only their proportions to a stage's own cost matter. */
static const double MOVE_NS_PER_BYTE = 0.08, LAUNCH_NS = 30e3;

/* A step's stages in the order in which they follow the front. The monitor goes first where it may run. */
struct sequence {
    const struct model *model;
    const struct pass *pass;
    int64_t count;
};

static struct sequence sequence_of(const struct model *model, const struct pass *pass)
{
    return (struct sequence){.model = model,
                             .pass = pass,
                             .count = pass->stages + (pass->watch && plan_monitors_in_frames(model->plan))};
}

static const struct model_stage *stage_in(struct sequence sequence, int64_t number)
{
    number -= sequence.count - sequence.pass->stages;
    return &sequence.model
                ->stages[number < 0 ? sequence.model->monitor : sequence.pass->first_stage + number];
}

/* From a piece to the pass's last stage, on the planes' axis or the rows'. */
static int64_t distance_behind(struct sequence sequence, int axis)
{
    int64_t distance = 0;
    for (int64_t n = 0; n < sequence.count; n++)
        distance += sequence.pass->steps * stage_in(sequence, n)->reach.above[sequence.model->axes[axis]];
    return distance;
}

/* A component's next version goes over the nearest plane that no stage will read again. `needed` is how far
 * behind the current stage's plane the old version is still read. Two rounds of the stages take in the
 * readers that come after a step's last writer. */
static int64_t ring_shift(const struct cpu *cpu, struct sequence sequence, size_t component)
{
    size_t field = sequence.model->footprint->components[component].field;
    int64_t shift = -JOB_MAX_RADIUS, needed = -JOB_MAX_RADIUS;
    for (int64_t run = 0; run < 2 * sequence.count; run++) {
        const struct model_stage *stage = stage_in(sequence, run % sequence.count);
        needed = max64(needed - stage->reach.above[sequence.model->axes[0]], stage->planes_below[component]);
        if (stage->writes[field]) {
            shift = max64(shift, needed);
            needed = -JOB_MAX_RADIUS;
        }
    }
    /* With no shift in rows, a stage may not write a plane that its group reads. */
    return shift + (cpu->geometry.row_shift ? 0 : cpu->geometry.most_group);
}

/* Its slots run from the planes that come in with the next front to the oldest that are still read, written
 * or on their way out.
 */
static struct gn_ring plan_ring(const struct cpu *cpu, const struct pass *pass, int64_t front,
                                size_t component)
{
    const struct model *model = cpu->base.model;
    size_t field = model->footprint->components[component].field;
    int64_t versions = pass_versions(model, pass, field);
    struct sequence sequence = sequence_of(model, pass);
    struct gn_ring ring = {0};
    if (!model->reach[model->axes[0]]) {
        ring.shift = versions && !cpu->geometry.row_shift ? 2 * front : 0;
        ring.slots = 2 * front + ring.shift;
        return ring;
    }
    ring.shift = versions ? ring_shift(cpu, sequence, component) : 0;
    int64_t behind = distance_behind(sequence, 0) + versions * ring.shift,
            oldest = behind + (versions ? front : 0);
    for (int64_t n = sequence.count; n-- > 0;) {
        const struct model_stage *stage = stage_in(sequence, n);
        behind -= stage->writes[field] ? ring.shift : 0;
        oldest = max64(oldest, behind + stage->planes_below[component]);
        behind -= stage->reach.above[model->axes[0]];
    }
    ring.slots = oldest + 2 * front;
    return ring;
}

static int64_t most_versions(const struct model *model, const struct pass *pass)
{
    int64_t most = 0;
    for (size_t f = 0; f < model->job->fields_count; f++)
        most = max64(most, pass_versions(model, pass, f));
    return most;
}

/* The most columns that a tile may have, which its border must fit beside; 0 if the border is too deep. */
static int64_t tile_columns(const struct cpu *cpu, const struct pass *pass)
{
    const struct model *model = cpu->base.model;
    const struct layout *layout = &model->plan->layout;
    const struct cpu_geometry *geometry = &cpu->geometry;
    const int axis = model->axes[2];
    if (geometry->widest_row == layout->shape[axis] && layout->grid[axis] == 1)
        return layout->shape[axis];
    int64_t border = pass->depth[axis] + model->reach[axis];
    int64_t columns =
        min64(geometry->pitch - round_up(border, geometry->lanes) - border, geometry->widest_row);
    return columns >= max64(pass->depth[axis], geometry->lanes) ? columns / geometry->lanes * geometry->lanes
                                                                : 0;
}

static bool is_out_of_cache(const struct cpu *cpu)
{
    return cpu->base.blocks.owned_cells * cpu->base.model->block_cell_bytes >
           OUT_OF_CACHE_FACTOR * cpu->cache_bytes;
}

/* Whole groups of planes, and enough of them to be worth a sweep's setting out. */
static int64_t choose_front(const struct cpu *cpu)
{
    const struct model *model = cpu->base.model;
    int64_t plane_cells = model->job->shape[model->axes[1]] * cpu->geometry.widest_row;
    int64_t planes = min64(LEAST_SWEPT_CELLS / plane_cells, model->job->shape[model->axes[0]]);
    if (!model->reach[model->axes[0]])
        planes = min64(planes, cpu->cache_bytes / POINTWISE_DIVISOR /
                                   (2 * plane_cells * model->plan->state.cell_bytes));
    return round_up(clamp64(planes, 1, GN_MOST_FRONT), cpu->geometry.most_group);
}

/* A piece and the planes around it take the core's cache. */
static int64_t choose_band(const struct cpu *cpu, int64_t front)
{
    const struct model *model = cpu->base.model;
    int64_t planes = front + 2 * model->reach[model->axes[0]];
    int64_t rows = max64(cpu->cache_bytes / (planes * cpu->geometry.pitch * model->plan->state.cell_bytes),
                         BAND_PER_REACH * model->reach[model->axes[1]]);
    return max64((int64_t)ldexp((double)rows, cpu->base.knobs.piece), LEAST_BAND);
}

bool cpu_shape(const struct driver *driver, const struct pass *pass, struct tile_shape *shape)
{
    const struct cpu *cpu = (const struct cpu *)driver;
    const struct model *model = driver->model;
    const int *axes = model->axes;
    if (pass->is_in_place) {
        *shape = (struct tile_shape){.launch_ns = LAUNCH_NS};
        for (int axis = 0; axis < 3; axis++)
            shape->side[axis] = min64(model->job->shape[axis], INT32_MAX / 2);
        return true;
    }
    int64_t size[3], reach[3], depth = pass->depth[axes[1]], row_bytes = 0, front = choose_front(cpu);
    model_turn(model, model->job->shape, size);
    model_turn(model, model->reach, reach);
    for (size_t c = 0; c < model->footprint->components_count; c++)
        row_bytes += plan_ring(cpu, pass, front, c).slots * model->footprint->components[c].bytes *
                     cpu->geometry.pitch;
    int64_t budget = reach[0] || reach[1] ? cpu->cache_bytes + cpu->shared_bytes
                                          : 2 * cpu->cache_bytes / POINTWISE_DIVISOR;
    budget = min64((int64_t)ldexp((double)budget, driver->knobs.tile),
                   max64(driver->cl->memory / MEMORY_DIVISOR / driver->threads, cpu->cache_bytes));
    int64_t rows = budget / max64(row_bytes, 1);
    int64_t height = size[1] + 2 * reach[1] <= rows ? size[1] : rows - 2 * depth,
            least_height = clamp64(depth, 1, size[1]);
    *shape =
        (struct tile_shape){.move_ns = ldexp(MOVE_NS_PER_BYTE, driver->knobs.move), .launch_ns = LAUNCH_NS};
    shape->side[axes[0]] = min64(size[0], INT32_MAX / 2);
    shape->side[axes[1]] = max64(height, least_height);
    shape->side[axes[2]] = tile_columns(cpu, pass);
    return pass->steps == 1 || (shape->side[axes[2]] && height >= least_height &&
                                most_versions(model, pass) * cpu->geometry.row_shift <= 2 * rows);
}

/* How many blocks so many cells in a line may lie in, also round a periodic edge. */
static int64_t most_blocks(const struct layout *layout, int axis, int64_t cells)
{
    return min64(cells / layout->block_shape[axis] + cells / layout->shape[axis] + 3, cells);
}

/* The room for a queue of one piece's spans. */
static int64_t queue_bytes(const struct cpu *cpu, const struct gn_pass *launch, int64_t rows, int64_t columns)
{
    const struct model *model = cpu->base.model;
    const struct layout *layout = &model->plan->layout;
    int64_t across = most_blocks(layout, model->axes[2], columns),
            down = most_blocks(layout, model->axes[1], rows), spans = 0;
    for (size_t f = 0; f < model->job->fields_count; f++) {
        const struct job_field *field = &model->job->fields[f];
        int64_t half_spans = divide_up(rows * columns * type_bytes(field->type), GN_SPAN_BYTES / 2);
        spans += field->components * launch->front * (half_spans + across * down);
    }
    return round_up(spans * (int64_t)sizeof(struct gn_span), LINE_BYTES);
}

void cpu_plan_rings(const struct cpu *cpu, const struct pass *pass, const box_list *tiles, int64_t offset,
                    struct gn_pass *launch)
{
    const struct model *model = cpu->base.model;
    const int *axes = model->axes;
    for (size_t f = 0; f < model->job->fields_count; f++) {
        struct reads needs = pass_needs(model, pass, f);
        launch->traffic[f] = (struct gn_traffic){.from = model_site(model, f, pass_from(pass, f)),
                                                 .to = model_site(model, f, pass_to(pass, f)),
                                                 .versions = pass_versions(model, pass, f),
                                                 .is_loaded = needs.any,
                                                 .border = model_turn_border(model, needs.border)};
    }
    launch->is_in_place = pass->is_in_place;
    if (pass->is_in_place) {
        launch->scratch_bytes = round_up(offset, PAGE_BYTES);
        return;
    }
    int64_t rows = 0, columns = 0;
    vec_each (tile, tiles) {
        struct box area = tile_area(&cpu->base, *tile, pass->border);
        rows = max64(rows, area.high[axes[1]] - area.low[axes[1]]);
        columns = max64(columns, area.high[axes[2]] - area.low[axes[2]]);
    }
    launch->front = choose_front(cpu);
    launch->band = choose_band(cpu, launch->front);
    launch->lag = distance_behind(sequence_of(model, pass), 0);
    launch->skew = distance_behind(sequence_of(model, pass), 1);
    launch->moves_meanwhile = cpu->base.blocks.owned_cells * model->block_cell_bytes >
                              IN_CACHE_FACTOR * cpu->cache_bytes * launch->threads;
    /* The skin's results are read again at once. */
    launch->streams = is_out_of_cache(cpu) && !pass->skin;
    launch->row_shifts = most_versions(model, pass);
    launch->incoming_offset = offset;
    launch->outgoing_offset = offset += queue_bytes(cpu, launch, rows, columns);
    offset += launch->outgoing_offset - launch->incoming_offset;
    rows += 2 * model->reach[axes[1]] + launch->row_shifts * cpu->geometry.row_shift;
    for (size_t c = 0; c < model->footprint->components_count; c++) {
        struct gn_ring *ring = &launch->rings[c];
        *ring = plan_ring(cpu, pass, launch->front, c);
        /* Each begins in other sets of the cache. */
        ring->offset = round_up(offset, PAGE_BYTES) + (int64_t)c * RING_STAGGER_BYTES % PAGE_BYTES;
        ring->plane_bytes = rows * model->footprint->components[c].bytes * cpu->geometry.pitch;
        offset = ring->offset + (ring->slots + (model->reach[axes[0]] ? 2 : 0)) * ring->plane_bytes;
    }
    launch->scratch_bytes = round_up(offset, PAGE_BYTES);
}
