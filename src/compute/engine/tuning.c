#include "compute/engine/tuning.h"

#include "base/random.h"
#include "compute/engine/interior.h"
#include "compute/engine/tiling.h"
#include "os/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>

enum { ROUNDS = 3, FARTHEST_KNOB = 4, PLANES_PER_DEPTH = 6 };
static const double LEAST_GAP_NS = 4e9, REHEARSAL_NS = 15e6, LONGEST_REHEARSAL_NS = 150e6;
/* A turn must win each round, and all of them together by this much. */
static const double WORTHWHILE_RATIO = 0.98;

static const struct knobs TURNS[] = {{.tile = -1}, {.tile = 1},  {.move = 1},
                                     {.move = -1}, {.piece = 2}, {.piece = -2}};

struct kept {
    double update_ns;
    struct knobs knobs;
    int turns_lost;
    uint64_t checksum;
};

static uint64_t checksum_of(const struct kept *kept)
{
    return hash_bytes(kept, offsetof(struct kept, checksum));
}

static bool is_within_reach(struct knobs knobs)
{
    return max64(llabs(knobs.tile), max64(llabs(knobs.piece), llabs(knobs.move))) <= FARTHEST_KNOB;
}

void tuning_recall(struct tuning *tuning, struct driver *driver, const char *cache_dir, struct pool *pool)
{
    uint64_t device = hash_pair(hash_text(driver->cl->name), (uint64_t)driver->threads);
    tuning->path =
        pool_format(pool, "%s/tuning-%016" PRIx64, cache_dir, hash_pair(driver->program.hash, device));
    struct kept kept;
    int fd = open(tuning->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && files_read(fd, &kept, sizeof kept) == sizeof kept && kept.checksum == checksum_of(&kept) &&
        kept.update_ns > 0 && is_within_reach(kept.knobs)) {
        driver->update_ns = kept.update_ns;
        driver->knobs = kept.knobs;
        driver->is_measured = true;
        tuning->turns_lost = kept.turns_lost;
    }
    files_close(fd);
}

void tuning_keep(const struct tuning *tuning, const struct driver *driver)
{
    struct kept kept = {
        .update_ns = driver->update_ns, .knobs = driver->knobs, .turns_lost = tuning->turns_lost};
    kept.checksum = checksum_of(&kept);
    int fd =
        tuning->path && driver->is_measured ? open(tuning->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        files_write(fd, &kept, sizeof kept);
    files_close(fd);
}

bool tuning_is_due(const struct driver *driver, int64_t step, int64_t steps)
{
    double step_ns = (double)driver->blocks.owned_cells * driver->update_ns / (double)driver->threads /
                     driver->pace->share;
    int64_t gap = (int64_t)exp2(fmin(ceil(log2(fmax(LEAST_GAP_NS / step_ns, 1))), 30));
    return driver->is_measured && !driver->model->plan->legs.count && step > 0 &&
           divide_up(step, gap) * gap < step + steps;
}

/* Keeps a tile for each thread, and of that as many planes as take a moment. Returns the updates in them. */
static double crop(struct tuning *tuning, const struct driver *driver, const struct pass *pass,
                   box_list *tiles)
{
    const int axis = driver->model->axes[0];
    struct border mean = {0};
    double updates = 0;
    tiles->count = (size_t)min64((int64_t)tiles->count, driver->threads);
    vec_each (tile, tiles) {
        int64_t length = tile->high[axis] - tile->low[axis];
        double plane_ns = (double)(box_cells(*tile) * pass->steps) / (double)length * driver->update_ns;
        int64_t planes = min64(
            max64((int64_t)(REHEARSAL_NS / plane_ns) + 1, PLANES_PER_DEPTH * pass->depth[axis]), length);
        tile->low[axis] += tuning->next_plane % (length - planes + 1);
        tile->high[axis] = tile->low[axis] + planes;
        for (int64_t step = 0; step < pass->steps; step++)
            updates += (double)box_cells(tile_area(driver, *tile, border_add(mean, step, pass->growth)));
    }
    tuning->next_plane += tiles->at->high[axis] - tiles->at->low[axis];
    return updates;
}

/* What a step of the owned cells would take with these knobs, from a pass over some of them; or infinity. The
 * pass takes the very steps that come next, and writes to the generation that is free. */
static double rehearse(struct tuning *tuning, struct driver *driver, struct knobs knobs, int64_t step)
{
    const struct model *model = driver->model;
    struct knobs before = driver->knobs;
    driver_set_knobs(driver, knobs);
    int64_t steps = plan_next_break(model->plan, step, step + tiling_depths(driver).pass_steps) - step;
    steps = driver_pass_steps(driver, steps);
    struct pass pass = pass_make(model, 0, model->init, max64(steps, 1));
    pass.step = step;
    pass.from_generation = driver->blocks.generation;
    pass.to_generation = !pass.from_generation;
    box_list interior = interior_within(driver, footprint_depth(model->footprint, pass.steps)), tiles = {0};
    double step_us = INFINITY;
    if (interior.count && steps > 0) {
        struct estimate whole = tiling_cut(driver, &pass, &driver->blocks.boxes, &tiles);
        tiles.count = 0;
        tiling_cut(driver, &pass, &interior, &tiles);
        double updates = crop(tuning, driver, &pass, &tiles) / (double)tiles.count;
        struct gn_findings findings;
        struct fault fault;
        int64_t took_us = updates * driver->update_ns < LONGEST_REHEARSAL_NS &&
                                  program_prepare(&driver->program, step, steps, &findings, &fault)
                              ? driver_run(driver, &pass, &tiles, &findings, &fault)
                              : -1;
        step_us = took_us > 0 && !findings.bad
                      ? (double)took_us / updates * whole.updates / whole.threads / (double)steps
                      : INFINITY;
    }
    driver_set_knobs(driver, before);
    vec_free(&interior);
    vec_free(&tiles);
    return step_us;
}

static bool wins(struct tuning *tuning, struct driver *driver, struct knobs turned, int64_t step)
{
    double ratio = 1;
    for (int round = 0; round < ROUNDS; round++) {
        double turned_us = rehearse(tuning, driver, turned, step),
               present_us = rehearse(tuning, driver, driver->knobs, step);
        if (isinf(present_us) || turned_us >= present_us)
            return false;
        ratio *= turned_us / present_us;
    }
    return ratio < pow(WORTHWHILE_RATIO, ROUNDS);
}

bool tuning_try(struct tuning *tuning, struct driver *driver, int64_t step)
{
    if (tuning->turns_lost >= 2 * (int)COUNT_OF(TURNS))
        return false;
    struct knobs turn = TURNS[tuning->next_turn], now = driver->knobs;
    struct knobs turned = {
        .tile = now.tile + turn.tile, .piece = now.piece + turn.piece, .move = now.move + turn.move};
    bool has_won = is_within_reach(turned) && wins(tuning, driver, turned, step);
    driver_set_knobs(driver, has_won ? turned : now);
    tuning->turns_lost = has_won ? 0 : tuning->turns_lost + 1;
    tuning->next_turn = (tuning->next_turn + !has_won) % (int)COUNT_OF(TURNS);
    tuning_keep(tuning, driver);
    return has_won;
}
