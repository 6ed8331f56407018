/* A job as the kernels see it: every stage with the same description, and where a block keeps each field. */
#pragma once

#include "job/plan.h"

struct model_stage {
    const char *name;
    bool exists;
    int64_t radius[3];
    int64_t position; /* in RANDOM's counter */
    bool reads[JOB_MAX_COMPONENTS], writes[JOB_MAX_COMPONENTS];
};

/* A block is, for each field, one generation or two, each of them an array for each component. Only a field
 * that a step writes has two. The numbers are bytes a cell. */
struct model_field {
    int64_t offset;
    int64_t twin; /* from the first generation to the second, or 0 */
    int64_t bytes;
    bool pointwise; /* the kernel plainly reads it at the cell itself only, so it needs no border */
};

struct model {
    const struct job *job;
    const struct plan *plan;
    struct model_stage *stages; /* the job's, then these three: */
    int64_t init, monitor, control, stage_count;
    int64_t reach[3]; /* the largest radius of any stage */
    struct model_field *fields;
    int64_t block_cell_bytes;
    int64_t *table_offsets; /* into one buffer; the last is its size */
};

/* The model lives in the pool. */
struct model *model_make(const struct job *job, struct pool *pool);
/* A cell as the user numbers it: "(11, 23)". */
const char *model_cell_text(const struct model *model, const int64_t cell[3], struct pool *pool);
