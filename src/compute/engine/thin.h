/* A frame with thin halos. The interior takes all of its steps in one deep pass, a little at a time, whenever
 * the device would otherwise wait. The skin, which is the rest, takes one stage at a time in the spare
 * blocks, and trades only what that stage reads. It starts twice as thick as it ends, and so needs nothing of
 * the interior's.
 */
#pragma once

#include "compute/engine/frame.h"

/* It starts zeroed. */
struct thin_frame {
    bool begun;
    int64_t stages_run;
    int64_t skin_steps;       /* the length of frame that the next are for; 0 if none */
    VEC(box_list) skin_tiles; /* for each stage of each step */

    int64_t passes_run; /* over the interior; the next has these: */
    box_list tiles;
    struct pass_cursor cursor;
    struct gn_findings findings;
};

/* Drops a frame that is half done, and all that depends on the owned blocks. */
void thin_reset(struct thin_frame *thin);

/* Each carries out the command of the same name, and adds to the answer's busy_us. */
bool thin_begin(struct thin_frame *thin, struct frame *frame, struct driver *driver, const struct work *work,
                struct fault *fault);
bool thin_interior(struct thin_frame *thin, struct frame *frame, struct driver *driver,
                   const struct device_options *options, struct work_done *done, struct fault *fault);
bool thin_skin(struct thin_frame *thin, struct frame *frame, struct driver *driver, struct work_done *done,
               struct fault *fault);
bool thin_outer(struct thin_frame *thin, struct frame *frame, struct driver *driver, struct work_done *done,
                struct fault *fault);
