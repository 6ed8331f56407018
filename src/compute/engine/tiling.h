/* Cuts a region into tiles, and chooses how many steps a pass takes, by a model of what each choice costs.
 * A deeper pass moves the blocks through memory less often, but computes more cells twice in tiles' borders.
 */
#pragma once

#include "compute/driver/driver.h"

/* What a pass over a region is expected to cost. */
struct estimate {
    double updates;
    double overhead_ns; /* over all threads, besides the stages' own work */
    double threads;     /* that are kept busy */
    double launch_ns;
};

/* Appends the tiles, largest first. The pass must be one that the driver has a shape for. */
struct estimate tiling_cut(const struct driver *driver, const struct pass *pass, const box_list *region,
                           box_list *tiles);

/* The tiles of a pass over just the owned cells. A small field's pass takes less time than cutting it. */
struct kept_tiles {
    int64_t steps; /* 0 if there are none */
    box_list tiles;
    struct estimate estimate;
};

void tiling_cut_owned(struct kept_tiles *kept, const struct driver *driver, const struct pass *pass);

struct depths {
    int64_t pass_steps; /* the cheapest */
    int64_t most_steps; /* that a pass can take */
    double pass_cost;   /* what each pass adds, in steps of the cheapest */
};

/* Before any blocks are owned, this answers for the whole field. */
struct depths tiling_depths(const struct driver *driver);
