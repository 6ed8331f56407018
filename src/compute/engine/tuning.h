/* Finds the tiles and depths that suit a job on this device, by timing the choices on its own cells. What is
 * found is kept between runs; a lost file costs a minute of tuning. */
#pragma once

#include "compute/driver/driver.h"

/* It starts zeroed. */
struct tuning {
    const char *path; /* NULL if nothing is kept */
    int next_turn, turns_lost;
    int64_t next_plane; /* so that no rehearsal finds its cells in the cache */
};

/* Reads the file for this program, device and number of threads, and leaves the driver as it is unless that
 * is sound. */
void tuning_recall(struct tuning *tuning, struct driver *driver, const char *cache_dir, struct pool *pool);
void tuning_keep(const struct tuning *tuning, const struct driver *driver);

/* Whether these steps include one of those, some seconds apart, at which a device may pause to look at
 * itself. Devices that share a job pause at the same steps, and so do not hold each other up in turn. */
bool tuning_is_due(const struct driver *driver, int64_t step, int64_t steps);
/* Tries one turn of a knob, unless all have been tried in vain. It goes between frames, and leaves the state
 * as it is. Returns whether the knobs have changed. */
bool tuning_try(struct tuning *tuning, struct driver *driver, int64_t step);
