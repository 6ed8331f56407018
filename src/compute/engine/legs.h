/* The frame of a job that goes by legs (job/course.h). It is one step, and each leg is one pass over just the
 * owned cells. */
#pragma once

#include "compute/engine/frame.h"

/* It starts zeroed, and counts only while the frame is begun. */
struct legs_frame {
    struct course course;
    bool owes_totals; /* the leg that it stands at has run, and waits for the whole field's */
};

/* WORK_LEG. */
bool legs_run(struct legs_frame *legs, struct frame *frame, struct driver *driver, const struct work *work,
              struct pool *pool, struct work_done *done, struct fault *fault);
/* Runs STAGE(control), and ends the frame. */
bool legs_end(const struct legs_frame *legs, struct frame *frame, struct driver *driver, struct fault *fault);
/* A whole step, on a device that has all blocks. */
bool legs_step(struct frame *frame, struct driver *driver, int64_t step, struct work_done *done,
               struct fault *fault);
/* As frame_rehearse, with each leg once. */
bool legs_rehearse(struct frame *frame, struct driver *driver, struct timing *timing, struct fault *fault);
