/* The plan of a fused launch: each stage of each step is a level, and hands its results to later ones in
 * registers and local memory. See kernels/gpu_fused.cl. */
#pragma once

#include "compute/driver/driver.h"

enum { MOST_LEVELS = 9, MOST_FUSED_COMPONENTS = 32 };

struct levels {
    const struct model *model;
    const struct footprint *aside; /* the reads of other columns */
    int64_t count;
    struct gn_level at[MOST_LEVELS];
    struct gn_line lines[MOST_LEVELS][MOST_FUSED_COMPONENTS];
    int64_t queue_words, longest_queue; /* of a column */
    int64_t ring_planes;
    int64_t extra_ticks; /* beyond a part's planes */
};

/* Whether the job has few enough stages and components. */
bool levels_fit(const struct model *model, int64_t steps);
void levels_plan(struct levels *levels, const struct model *model, const struct footprint *aside,
                 int64_t steps);
/* What the kernels must know of it, where each work item has so many columns. The caller frees the text. */
char *levels_describe(const struct levels *levels, int64_t columns);
