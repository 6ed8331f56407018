#include "compute/engine/trial.h"

#include "base/units.h"
#include "compute/engine/legs.h"
#include "compute/engine/state.h"

#include <math.h>

enum { GROWTH = 4, LEAST_PASSES = 3, MOST_PASSES = 256 };
/* It begins small, as a kernel may be very slow, and grows until the blocks no longer fit in a cache. */
#define FIRST_BYTES (256 * KIB)
#define MOST_BYTES (48 * MIB)
#define LONG_PASS_US (10 * MILLISECOND)
#define LEAST_TRIAL_US (20 * MILLISECOND)
/* The best pass counts, as other programs may be starting too. But that must not hide a device that stalls.
 */
#define MOST_FORGIVEN 4

static bool set_up(struct frame *frame, struct driver *driver, int64_t blocks, struct fault *fault)
{
    struct range range = {0, blocks};
    bool ok = blocks_own(&driver->blocks, range, fault) && state_make_up(driver, range, fault) &&
              (!driver->model->job->has_init || frame_run_init(driver, range, fault));
    frame_reset(frame, driver);
    return ok;
}

static bool rehearse(struct frame *frame, struct driver *driver, int64_t steps, struct timing *timing,
                     struct fault *fault)
{
    *timing = (struct timing){0};
    return driver->model->plan->legs.count ? legs_rehearse(frame, driver, timing, fault)
                                           : frame_rehearse(frame, driver, steps, timing, fault);
}

/* Returns false after a fault. */
static bool grow(struct frame *frame, struct driver *driver, struct fault *fault)
{
    const struct plan *plan = driver->model->plan;
    int64_t block_bytes = divide_up(plan->cells, plan->layout.blocks) * driver->model->block_cell_bytes;
    int64_t most = clamp64(min64(MOST_BYTES, driver->cl->memory / 2) / block_bytes, 1, plan->layout.blocks);
    for (int64_t blocks = clamp64(FIRST_BYTES / block_bytes, 1, most);;
         blocks = min64(GROWTH * blocks, most)) {
        struct timing timing;
        if (!set_up(frame, driver, blocks, fault) || !rehearse(frame, driver, 1, &timing, fault))
            return false;
        if (blocks == most || (timing.updates > 0 && timing.us >= LONG_PASS_US))
            return timing.updates > 0;
    }
}

void trial_run(struct frame *frame, struct driver *driver, struct work_done *done)
{
    struct fault fault = {0};
    struct timing sum = {0}, timing;
    double best = 0;
    bool ok = grow(frame, driver, &fault);
    for (int64_t pass = 0, limit = DRIVER_DEEPEST_PASS;
         ok && pass < MOST_PASSES && (pass < LEAST_PASSES || sum.us < LEAST_TRIAL_US); pass++) {
        int64_t steps = min64(frame->depths.pass_steps, limit);
        ok = rehearse(frame, driver, steps, &timing, &fault);
        limit = timing.updates > 0 ? limit : max64(steps / 2, 1); /* there was no interior */
        sum.updates += timing.updates;
        sum.us += timing.us;
        best = fmax(best, timing.updates / (double)max64(timing.us, 1));
    }
    if (ok && sum.updates > 0) {
        done->busy_us = max64(sum.us, 1);
        done->updates = llround(fmin(best * (double)done->busy_us, MOST_FORGIVEN * sum.updates));
    }
    (void)blocks_own(&driver->blocks, (struct range){0}, &fault);
    frame_reset(frame, driver);
}
