/* Samples the monitor and the probes, and takes a device that is alone from sample to sample. */
#pragma once

#include "compute/engine/frame.h"

/* Answers WORK_OUTER with the samples that its frame has taken on the way. */
bool sample_collect(struct frame *frame, struct driver *driver, struct pool *pool, struct work_done *done,
                    struct fault *fault);
/* Each carries out the command of the same name. */
bool sample_take(struct frame *frame, struct driver *driver, int64_t step, struct pool *pool,
                 struct work_done *done, struct fault *fault);
bool sample_feed(struct driver *driver, const double *values, size_t count, struct fault *fault);
bool sample_run(struct frame *frame, struct driver *driver, const struct work *work, struct pool *pool,
                struct work_done *done, struct fault *fault);
