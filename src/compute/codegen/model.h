/* A job as the kernels see it: every stage with the same description, and where a block keeps each field. */
#pragma once

#include "job/footprint.h"
#include "launch.h"

struct model_stage {
    const char *name;
    bool exists;
    bool is_once;                   /* it has no cells */
    const struct job_stage *listed; /* NULL for the last three */
    size_t reductions;              /* that it gives terms */
    int64_t radius[3];              /* that the job file allows it */
    struct border reach;            /* how far it can read */
    struct border margin;           /* around a tile, where it runs in a pass's last step */
    int64_t position;               /* in RANDOM's counter */
    int64_t body;                   /* the first stage that compiles to the same code */
    /* How many planes back it can read each component; less than 0 if it reads only ahead. */
    int8_t planes_below[JOB_MAX_COMPONENTS];
    bool reads[JOB_MAX_COMPONENTS], writes[JOB_MAX_COMPONENTS];
    bool finishes[JOB_MAX_COMPONENTS]; /* it is the last of a step's stages, or a leg's, to write the field */
};

/* A block is, for each field, one generation or two, each of them an array for each component. A field has
 * two only if a step both writes it and needs its old values. The numbers are bytes a cell. */
struct model_field {
    int64_t offset;
    int64_t twin; /* from the first generation to the second, or 0 */
    int64_t bytes;
    int64_t spare_offset,
        spare_twin;         /* the same in a spare block, which holds only the fields that are written */
    size_t first_component; /* in the footprint */
    bool is_written;        /* by a step */
    bool is_swapped; /* its two generations have changed places, as they do in each leg that writes it */
    bool pointwise;  /* it is read at the cell itself only */
};

struct model {
    const struct job *job;
    const struct plan *plan;
    const struct footprint *footprint;
    struct model_stage *stages; /* the job's, then these three: */
    int64_t init, monitor, control, stage_count;
    /* The job's axes that the kernels take as planes, rows and columns. Blocks lie in memory in that order.
     */
    int axes[3];
    int64_t reach[3];       /* the farthest that any stage reads */
    size_t most_reductions; /* of any stage */
    struct model_field *fields;
    int64_t block_cell_bytes, spare_cell_bytes;
    int64_t *table_offsets; /* into one buffer. After them come the seed and the params, in 8 bytes each. */
};

/* The model lives in the pool. Unless it `turns`, its axes are the job's. */
struct model *model_make(const struct footprint *footprint, bool turns, struct pool *pool);
/* From the job's axes to the kernels'. */
void model_turn(const struct model *model, const int64_t given[3], int64_t turned[3]);
struct gn_tile model_turn_box(const struct model *model, struct box box);
struct gn_border model_turn_border(const struct model *model, struct border border);
/* Generations 0 and 1 are in the blocks. These two are in the spare blocks, where the skin takes its steps.
 */
enum { FIRST_SPARE_GENERATION = 2 };
struct gn_site model_site(const struct model *model, size_t field, int64_t generation);
/* A cell as the user numbers it: "(11, 23)". */
const char *model_cell_text(const struct model *model, const int64_t cell[3], struct pool *pool);
