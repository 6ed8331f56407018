/* What follows from a job alone, and so is the same on every node: its blocks and frames, and the
 * series of arrays that it stores. */
#pragma once

#include "field/layout.h"
#include "job/course.h"
#include "job/flow.h"

/* A chunk, the unit that is stored and sent, is at most about this large. */
enum { CHUNK_BYTES = 4 << 20 };

/* The forcings are numbered from the last. The ids of views and of the journal are hashes of what they hold.
 */
enum { SERIES_INPUT = 1, SERIES_STATE = 2, SERIES_FORCING = 256 };

static inline bool series_is_forcing(uint64_t id)
{
    return id >= SERIES_FORCING && id < SERIES_FORCING + JOB_MAX_COMPONENTS;
}

/* A series has an array for some steps, each stored as chunks: ranges of blocks.
 *
 * A chunk is `head_bytes`, then for each block in order, each of the series' fields in order, and each of
 * its components: the block's selected cells in C order, little-endian, with no padding. The head has
 * doubles. For the state they are the scalars, the totals, and the values of MONITOR if the kernel uses it:
 * the latest, and with arrays in the monitor also those before them. For a view it is the job's clock, if
 * any. */
struct series {
    uint64_t id;
    /* For each field, whether it is in the series. Then once more, for what `start` carries over. */
    const bool *fields;
    struct slice slice;
    int64_t cell_bytes;
    int64_t head_bytes;
    int64_t chunk_blocks; /* no chunk crosses a multiple of this */
};

struct plan {
    const struct job *job;
    struct layout layout;
    int64_t cells;
    struct series input;     /* the fields that come from files, at step 0; cell_bytes is 0 if none do */
    struct series state;     /* all fields: a checkpoint */
    struct series *views;    /* as job->views */
    struct series *forcings; /* as job->forcings; see job/forcing.h */
    struct legs legs;
    /* The journal holds the rows of the monitor and the probes. It is one array, at step 0, whose "blocks"
     * are steps and whose chunks are encoded `struct journal`s. 0 if the job has neither. A monitor row that
     * only the last step has is also an array of its own, at that step. */
    uint64_t journal_id;
    /* As if the job had no last step. Later ones follow at about that pace. */
    int64_t first_stop, first_break;
};

/* The plan lives in the pool, and points at the job. */
struct plan *plan_make(const struct job *job, struct pool *pool);
/* Decodes and checks a spec of either kind. For a simulation `*flow` is NULL. For a flow the plan is that of
 * its outline, with no blocks and no series. */
struct plan *plan_decode(const struct buf *spec, struct pool *pool, const struct flow **flow,
                         struct error *error);
/* The input, the state or a view; NULL for any other id. */
const struct series *plan_series(const struct plan *plan, uint64_t id);
int64_t plan_chunk_bytes(const struct plan *plan, const struct series *series, struct range blocks);
/* The first chunk of a range that is not empty. */
struct range plan_first_chunk(const struct series *series, struct range blocks);
/* How often a device holds its cells: two generations, two more with `verify: full`, and one while they are
 * saved. */
int64_t plan_state_copies(const struct plan *plan);
/* What a device needs for each cell that it owns. */
int64_t plan_memory_per_cell(const struct plan *plan);
/* What a device needs however few cells it owns: for its node's copies of the tables and the probes' points,
 * and for the samples on their way. */
int64_t plan_memory_per_device(const struct plan *plan);
/* How many cells fit in a device's memory. */
int64_t plan_cells_within(const struct plan *plan, int64_t memory);

bool plan_monitor_due(const struct plan *plan, int64_t step);
/* Whether the monitor or any probe is sampled at this step. */
bool plan_sample_due(const struct plan *plan, int64_t step);
/* Whether the devices must know each regular sample of the monitor before they go on. */
bool plan_waits_for_monitor(const struct plan *plan);
/* Whether this step has such a sample. */
bool plan_total_due(const struct plan *plan, int64_t step);
/* The first step after this one with a view that is not clocked, however late. */
int64_t plan_next_view(const struct plan *plan, int64_t step);
/* The first step after this one with a sample, a view or a new frame of a series; or the last step. */
int64_t plan_next_stop(const struct plan *plan, int64_t step);
/* Whether a frame may run past the monitor's samples, and take them on its way. */
bool plan_monitors_in_frames(const struct plan *plan);
/* Where a frame from this step on must end, if not at `limit`: at a stop that it cannot take on its way, or
 * has no more room for. */
int64_t plan_next_break(const struct plan *plan, int64_t step, int64_t limit);
/* The numbers that the probes due at this step give: each probe, each position, each component. */
int64_t plan_probe_numbers(const struct plan *plan, int64_t step);
/* The same for all the cells that they read. */
int64_t plan_probed_values(const struct plan *plan, int64_t step);
