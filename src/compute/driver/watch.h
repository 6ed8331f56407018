/* What a frame samples on its way, between its first step and its last: the monitor, the probes and the
 * views. */
#pragma once

#include "compute/driver/blocks.h"
#include "field/reduce.h"

/* The owned points of a probe, or the cells of a view that lie in one owned box. */
struct tap {
    size_t field;
    int64_t every;
    const struct job_probe *probe; /* or else: */
    uint64_t series;
    struct slice cells;
    VEC(struct gn_point) points; /* on the kernels' axes; `place` counts values */
    VEC(int32_t) numbers;        /* of the cells in the probe, in the order of their places */
    VEC(double) weights;
    int64_t bytes; /* of a sample: a portion's, or 8 for each value of the points */
    uint8_t *samples;
};

/* It starts zeroed. */
struct watch {
    const struct model *model;
    const box_list *owned;
    VEC(struct tap) taps;
    bool reads[JOB_MAX_COMPONENTS]; /* the fields that the frame's samples need */
    int64_t step, end;
    bool has_samples;
    bool takes_last_total;    /* the monitor's sample after the last step too */
    struct reduction *totals; /* of each of the monitor's samples */
};

/* Finds what the owned blocks hold of the probes and views. */
void watch_reset(struct watch *watch, const struct blocks *blocks);
void watch_free(struct watch *watch);
/* Forgets the last frame's samples. */
void watch_begin(struct watch *watch, int64_t step, int64_t end, bool may_take_last_total);
/* Where the sample of the state before this step goes; NULL if the frame does not take one. */
struct reduction *watch_totals(const struct watch *watch, int64_t step);
uint8_t *watch_sample(const struct watch *watch, const struct tap *tap, int64_t step);
/* Gives false unless the frame has taken that view at that step. Each portion must lie in one block. */
bool watch_copy_view(const struct watch *watch, const struct series *series, int64_t step,
                     const portion_list *portions, uint8_t *to);
