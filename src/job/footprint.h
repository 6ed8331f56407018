/* Footprints: the offsets at which each stage can read each component of each field, and what follows from
 * them for a whole step. Halos, the borders of tiles and the generations of a block all come from here.
 *
 * A stage runs on a cell only if everything that it can read there is valid. So no kernel ever sees a stale
 * number, not even for a result that is thrown away. */
#pragma once

#include "job/plan.h"

/* A box of offsets. A side is negative if they all lie on the other one. */
struct reads {
    bool any;
    struct border border;
};

/* The fields' components are numbered through, in their order. */
struct component {
    size_t field;
    int64_t index, bytes;
    bool is_written; /* by a step */
    bool changes;    /* so, or by a series; else its halo crosses only once */
    /* Of its values before a step, all that the step's results depend on, or a sample in a frame. */
    struct reads step;
    struct reads monitor; /* what STAGE(monitor) reads */
};

struct footprint {
    const struct plan *plan;
    struct component *components;
    size_t components_count;
    struct border growth; /* how much deeper each further step reads */
    struct border reach;  /* how far any one stage reads */
    /* For each stage, where later stages of the step, or of its leg, read its results. */
    struct border *margins;
    struct reads *of_legs; /* for each leg and component, what `step` is for a step. That then joins them */

    const struct job *distinct; /* the job with each STAGE listed once, at its largest radius */
    size_t *bodies;             /* for each stage, its place in that list */
    struct bytes survey;
};

/* A survey is what a compiler has proved about `distinct`. For each of its stages, then for the monitor, and
 * for each component, it has a byte for each side: below on each axis, then above. The byte is the farthest
 * offset that way plus SURVEY_ZERO, or 0 if the component is never read. A value that NEXT starts from counts
 * as a read unless it is always replaced. */
enum { SURVEY_SIDES = 6, SURVEY_ZERO = JOB_MAX_RADIUS + 1 };

/* The most stages, over all of its steps, in a frame that trades halos before each. */
enum { MOST_THIN_STAGES = 256 };

/* Without a survey of the right size, every stage reads all that the job file allows it. The footprint lives
 * in the pool. */
const struct footprint *footprint_make(const struct plan *plan, struct bytes survey, struct pool *pool);
size_t footprint_survey_bytes(const struct footprint *footprint);
/* A survey that holds wherever either does. */
struct bytes footprint_join(struct bytes a, struct bytes b, struct pool *pool);

/* The stage after the last is the monitor. */
struct reads footprint_reads(const struct footprint *footprint, size_t stage, size_t component);
/* Around some cells, where a component must be known to take them so many steps on; for 0 steps, to sample
 * the monitor on them. No side is negative. */
struct reads footprint_needs(const struct footprint *footprint, size_t component, int64_t steps);
/* The same to run one stage on them. */
struct reads footprint_stage_needs(const struct footprint *footprint, size_t stage, size_t component);
/* And one leg. */
struct reads footprint_leg_needs(const struct footprint *footprint, size_t leg, size_t component);
/* For so many steps, or a sample, over all components together. */
struct border footprint_depth(const struct footprint *footprint, int64_t steps);

struct reads reads_join(struct reads a, struct reads b);
