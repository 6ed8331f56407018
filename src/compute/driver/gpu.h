/* The parts of the GPU driver. Nothing in them waits for the device unless it says so. */
#pragma once

#include "compute/driver/driver.h"

/* An array that holds a box of cells as a block does. On a periodic axis the box may run on past the edge. */
struct dense {
    struct opencl_buffer buffer;
    int64_t offset; /* bytes into that */
    struct box box;
};

/* One end of a copy. Its pitches are on the job's axes. */
struct copy_end {
    cl_mem memory;
    struct gn_copy_end place;
};

struct copy {
    cl_mem from, to;
    struct gn_copy record;
};

/* Launches up to a marker, and the host's memory that they read. */
struct batch {
    cl_event marker;
    struct pool pool;
    int64_t launches;
    double ns;
};

/* What waits in the staging buffer for the host: cells, or else a stage's totals. */
struct delivery {
    int64_t offset, bytes;
    uint8_t *cells;
    struct reduction *totals;
    const struct model_stage *stage;
};

/* A way to take some steps in one launch. */
struct fusion {
    int64_t steps;
    int64_t columns; /* of each work item */
    cl_program program;
    struct opencl_kernel kernel;
    bool is_unfit; /* the device could not build it */
};

enum { GPU_MOST_FUSED_STEPS = 4, GPU_BATCHES = 4 };

struct gpu {
    struct driver base;
    struct pool *pool;
    const char *definitions; /* that all its programs share */
    int64_t group;           /* work items */
    int64_t partials;        /* the most groups in a launch that gives terms */
    bool needs_scratch;      /* a pass of one step writes some field twice */
    struct opencl_kernel copy, fold, *sweeps;
    struct opencl_buffer scratch, shell, alarms, partial_totals, staging, copy_records;
    uint32_t serial; /* of the last level that was launched */

    box_list regions;
    struct dense *patches; /* one for each region; most have no buffer */
    VEC(const struct dense *) held;

    VEC(struct copy) copies;
    VEC(struct delivery) deliveries;
    int64_t staged_bytes;
    struct batch batches[GPU_BATCHES]; /* the first is open, and the last is the oldest */

    const struct footprint *aside; /* the reads that leave a column; NULL if nothing is fused */
    VEC(struct fusion) fusions;    /* by their steps */
    int64_t best_fusion;           /* by its bytes; -1 if none beats a launch for each stage */
    struct fusion *fusion;         /* the one in use, or NULL */
};

/* gpu_queue.c: keeps the device a few batches behind the host. A launch is expected to take so long. */
bool gpu_launch(struct gpu *gpu, const struct opencl_kernel *kernel, int64_t groups, double ns,
                const struct opencl_argument *arguments, struct fault *fault);
/* Waits for all launches. */
bool gpu_drain(struct gpu *gpu, struct fault *fault);
void gpu_forget_batches(struct gpu *gpu);
/* Room in the staging buffer, whose bytes gpu_deliver will hand over. This may have to do that first. */
bool gpu_stage(struct gpu *gpu, struct delivery *delivery, struct fault *fault);
/* Drains the queue too. */
bool gpu_deliver(struct gpu *gpu, struct fault *fault);
#define GPU_STAGING_BYTES ((int64_t)16 << 20)

/* gpu_copy.c */
struct copy_end gpu_end_in(const struct gpu *gpu, const struct dense *dense, const struct portion *portion);
/* These two only note the copies, and gpu_launch_copies queues them in any order. */
void gpu_copy(struct gpu *gpu, const struct portion *portion, struct copy_end from, struct copy_end to);
/* Between the cells' patches or blocks and another place. Cells that are not held are left out. */
void gpu_copy_held(struct gpu *gpu, const struct portion *portion, struct copy_end other, bool into_blocks);
bool gpu_launch_copies(struct gpu *gpu, struct fault *fault);
bool gpu_transfer(struct driver *driver, const portion_list *portions, uint8_t *bytes, bool into_blocks,
                  struct fault *fault);

/* gpu_patches.c */
void gpu_start_blocks(struct gpu *gpu);
void gpu_free_patches(struct gpu *gpu);
/* The most cells in a dense array of about so many bytes. */
int64_t gpu_most_cells(const struct gpu *gpu, int64_t bytes);
/* The memory that the driver may take for each of its own needs when the blocks fill the rest. */
int64_t gpu_spare_bytes(const struct gpu *gpu);

/* gpu_parts.c: cuts a box, on the kernels' axes, into the parts that groups of work items take. A group has
 * so many cells of each plane, and that includes the rim. Returns how many there are. */
int64_t gpu_cut_parts(const struct gpu *gpu, struct gn_tile box, int64_t plane_cells, struct gn_border rim,
                      struct gn_window *window);

/* gpu_fusion.c */
void gpu_find_fusions(struct gpu *gpu);
/* Takes the one that the knobs ask for, and builds it if need be. */
void gpu_choose_fusion(struct driver *driver);
void gpu_free_fusions(struct gpu *gpu);

/* gpu_pass.c */
bool gpu_run(struct driver *driver, const struct pass *pass, const box_list *tiles,
             struct gn_findings *findings, struct fault *fault);
bool gpu_finish(struct driver *driver, struct gn_findings *findings, struct fault *fault);

/* gpu_window.c: the box may run on past a periodic edge. `window` has the rest. */
bool gpu_launch_window(struct gpu *gpu, const struct fusion *fusion, const struct dense *dense,
                       struct box box, struct gn_window *window, int64_t *groups, struct fault *fault);
/* Launches a stage, or else the fusion, over no cells: some runtimes compile only then. */
bool gpu_warm_up(struct gpu *gpu, const struct fusion *fusion, int64_t stage, struct fault *fault);
