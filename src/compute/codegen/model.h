/* A job as the kernels see it: every stage with the same description, and where a block keeps each field. */
#pragma once

#include "job/plan.h"
#include "launch.h"

struct model_stage {
    const char *name;
    bool exists;
    int64_t radius[3];
    uint64_t surveyed;      /* the sides that a driver has found it never reads, as bits (see launch.h) */
    uint64_t unread;        /* what model_narrow has taken over of those */
    struct gn_border reach; /* how far it may read: the radius, but 0 on an unread side */
    int64_t position;       /* in RANDOM's counter */
    bool reads[JOB_MAX_COMPONENTS], writes[JOB_MAX_COMPONENTS];
    bool finishes[JOB_MAX_COMPONENTS]; /* it is the last of a step's stages to write the field */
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
/* Cuts each stage's reach down to the sides that were surveyed as read. A staggered grid reads one way in
 * each stage, and so needs half the border that the radii add up to. A pass may then need more scratch memory
 * as well as less, so depths that were chosen before no longer hold. */
void model_narrow(struct model *model);
/* How many planes below the cell the stage may read the field. */
int64_t model_planes_below(const struct model *model, int64_t stage, size_t field);
/* A cell as the user numbers it: "(11, 23)". */
const char *model_cell_text(const struct model *model, const int64_t cell[3], struct pool *pool);
