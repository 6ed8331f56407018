#include "compute/engine/denormals.h"

#include "os/clock.h"

#include <float.h>
#include <math.h>

enum { SAMPLED_RUNS = 1024, RUN_CELLS = 16, MULTIPLICATIONS = 20000 };
static const double NOTICED_SLOWDOWN = 2;
/* The most that a stage does in each cycle. */
static const double MOST_MULTIPLICATIONS = 2;

static double time_multiplying(float value)
{
    volatile float given = value, factor = 0.75F, product;
    int64_t began_us = clock_cpu();
    for (int n = 0; n < MULTIPLICATIONS; n++)
        product = given * factor;
    (void)product;
    return (double)max64(clock_cpu() - began_us, 1);
}

static bool has_denormal(struct driver *driver, struct portion portion)
{
    int64_t type = driver->model->job->fields[portion.field].type;
    double values[RUN_CELLS];
    if (!type_is_float(type) || !driver->class->transfer(driver, &(portion_list){.at = &portion, .count = 1},
                                                         (uint8_t *)values, false, &(struct fault){0}))
        return false;
    for (int64_t n = 0; n < portion.cells.count[2]; n++) {
        double size = fabs(type_load(type, (uint8_t *)values + n * type_bytes(type)));
        if (size > 0 && size < (type == TYPE_F32 ? FLT_MIN : DBL_MIN))
            return true;
    }
    return false;
}

/* Of short runs of cells, as a vector is slow if any of its lanes is. */
static double sample_share(struct denormals *denormals, struct driver *driver)
{
    const struct footprint *footprint = driver->model->footprint;
    struct range owned = driver->blocks.owned;
    int found = 0;
    for (int n = 0; n < SAMPLED_RUNS; n++) {
        struct box run = layout_block(&driver->model->plan->layout,
                                      owned.begin + random_below(&denormals->random, range_length(owned)));
        for (int axis = 0; axis < 3; axis++) {
            run.low[axis] += random_below(&denormals->random, run.high[axis] - run.low[axis]);
            run.high[axis] = min64(run.high[axis], run.low[axis] + (axis == 2 ? RUN_CELLS : 1));
        }
        const struct component *component =
            &footprint->components[random_below(&denormals->random, (int64_t)footprint->components_count)];
        found += has_denormal(driver, (struct portion){.field = component->field,
                                                       .component = component->index,
                                                       .components = 1,
                                                       .generation = driver->blocks.generation,
                                                       .cells = slice_of_box(run)});
    }
    return (double)found / SAMPLED_RUNS;
}

void denormals_note_speed(struct denormals *denormals, const struct driver *driver)
{
    denormals->fastest_ns =
        denormals->fastest_ns > 0 ? fmin(denormals->fastest_ns, driver->update_ns) : driver->update_ns;
}

void denormals_look(struct denormals *denormals, struct driver *driver)
{
    denormals->share = 0;
    if (!driver->cl->is_cpu || !driver->blocks.owned_cells ||
        driver->update_ns < NOTICED_SLOWDOWN * denormals->fastest_ns)
        return;
    if (denormals->slowdown <= 0)
        denormals->slowdown = time_multiplying(FLT_MIN / 4) / time_multiplying(1);
    /* Something else may have slowed the device down, so they must be enough to explain it. */
    double explained = 1 + sample_share(denormals, driver) * (denormals->slowdown - 1) * MOST_MULTIPLICATIONS;
    if (denormals->slowdown >= 4 * NOTICED_SLOWDOWN && explained >= NOTICED_SLOWDOWN)
        denormals->share = 1 - 1 / fmin(explained, driver->update_ns / denormals->fastest_ns);
}
