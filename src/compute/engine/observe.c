#include "compute/engine/observe.h"

#include "compute/engine/blame.h"
#include "job/spread.h"

enum { POINTS_AT_ONCE = 4096 }; /* a portion is ten times the size of its value */

bool observe_monitor(struct driver *driver, struct kept_tiles *kept, struct moment moment,
                     struct reduction *totals, int64_t *busy_us, struct fault *fault)
{
    struct pass pass = pass_make(driver->model, driver->model->monitor, 1, 1);
    struct gn_findings findings = {0};
    pass.step = moment.step;
    pass.steps_in = moment.steps_in;
    pass.from_generation = pass.to_generation = moment.generation;
    pass.totals = totals;
    tiling_cut_owned(kept, driver, &pass);
    bool ok = driver_run(driver, &pass, &kept->tiles, &findings, fault) >= 0;
    *busy_us += driver->pace->lasted_us;
    return ok && blame_findings(driver->model, findings, fault);
}

static bool observe_points(struct driver *driver, const struct tap *tap, struct portion portion,
                           uint8_t *sample, struct fault *fault)
{
    size_t size = (size_t)type_bytes(driver->model->job->fields[tap->field].type),
           components = (size_t)portion.components;
    portion_list portions = {0};
    bool ok = true;
    for (size_t first = 0; ok && first < tap->numbers.count; first += POINTS_AT_ONCE, portions.count = 0) {
        for (size_t n = first; n < tap->numbers.count && n < first + POINTS_AT_ONCE; n++) {
            int64_t at[3];
            probe_cell(tap->probe, driver->model->job, tap->numbers.at[n], at);
            portion.cells =
                (struct slice){.start = {at[0], at[1], at[2]}, .stride = {1, 1, 1}, .count = {1, 1, 1}};
            vec_push(&portions, portion);
        }
        ok = driver->class->transfer(driver, &portions, sample + first * components * size, false, fault);
    }
    vec_free(&portions);
    return ok;
}

bool observe_tap(struct driver *driver, const struct tap *tap, int64_t generation, uint8_t *sample,
                 struct fault *fault)
{
    struct portion portion = {.field = tap->field,
                              .components = driver->model->job->fields[tap->field].components,
                              .generation = generation,
                              .cells = tap->cells};
    return tap->probe ? observe_points(driver, tap, portion, sample, fault)
                      : driver->class->transfer(driver, &(portion_list){.at = &portion, .count = 1}, sample,
                                                false, fault);
}
