/* Runs stages over the owned cells: frames, and STAGE(init).
 *
 * A frame is one pass or several. With deep halos, each but the last also computes the halo cells that those
 * after it will read. */
#pragma once

#include "compute/engine/tiling.h"

/* It starts zeroed. */
struct frame {
    bool begun;
    int64_t step, steps, passes;
    VEC(int64_t) pass_ends; /* steps into the frame */
    struct watch watch;
    VEC(struct begun_pass) begun_passes; /* those whose interior has run ahead of the halos */
    struct gn_findings control_findings;

    struct estimate expected; /* summed over the frame's passes */
    double took_ns;           /* on one thread */
    struct depths depths;
    double unchosen_ns;                          /* of work since those were chosen */
    struct kept_tiles last_tiles, monitor_tiles; /* of a frame's last pass, and of a sample */
    VEC(struct kept_tiles) leg_tiles;
    double time_before; /* on the job's clock, before the frame's last step */
    int64_t frames_run; /* since the owned blocks changed */
};

/* Drops a frame that is half done, and chooses depths for the blocks that are owned now. */
void frame_reset(struct frame *frame, const struct driver *driver);
void frame_choose_depths(struct frame *frame, const struct driver *driver);
void frame_free(struct frame *frame);

/* What all kinds of frame are made of. */
enum frame_kind { FRAME_DEEP, FRAME_THIN, FRAME_REHEARSAL };
bool frame_begin(struct frame *frame, struct driver *driver, enum frame_kind kind, int64_t step,
                 int64_t steps, struct fault *fault);
struct pass frame_pass(struct frame *frame, const struct driver *driver, int64_t number);
void frame_expect(struct frame *frame, struct estimate estimate);
/* Counts the call into the driver that has just returned `took_us`. Gives false if that failed. */
bool frame_count_work(struct frame *frame, const struct driver *driver, int64_t took_us, int64_t threads,
                      struct work_done *done);
/* Runs a pass over some tiles, and counts its time. */
bool frame_run_part(struct frame *frame, struct driver *driver, const struct pass *pass,
                    const box_list *tiles, struct gn_findings *findings, struct work_done *done,
                    struct fault *fault);
/* Fails if the pass, or STAGE(control) before it, has found something wrong. */
bool frame_check(const struct frame *frame, const struct driver *driver, const struct pass *pass,
                 struct gn_findings findings, struct fault *fault);
void frame_end(struct frame *frame, struct driver *driver);

/* These add to the answer's busy_us. */
bool frame_inner(struct frame *frame, struct driver *driver, const struct work *work, struct work_done *done,
                 struct fault *fault);
bool frame_outer(struct frame *frame, struct driver *driver, struct work_done *done, struct fault *fault);

bool frame_run_init(struct driver *driver, struct range blocks, struct fault *fault);

struct timing {
    double updates; /* borders included */
    int64_t us;
};

/* Times the job's first steps on the interior of the owned cells, and leaves the state as it is. */
bool frame_rehearse(struct frame *frame, struct driver *driver, int64_t steps, struct timing *timing,
                    struct fault *fault);
