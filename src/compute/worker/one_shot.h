/* The calls that start a worker for one answer, and wait for it. */
#pragma once

#include "compute/worker/worker.h"

/* Blocks while a short-lived worker lists and calibrates the devices. Having none is no error. */
bool one_shot_list_devices(const struct worker_options *options, struct pool *pool, struct device **devices,
                           size_t *count, struct error *error);

struct check_result {
    bool is_complete;     /* else the compiler was given up on, with no mistake found */
    const char *warnings; /* among other things, of each stage that runs unvectorised */
};

/* Blocks while a worker compiles the spec on the first device that is fit for it, or until
 * `interrupt_fd` is readable; -1 for none. */
bool one_shot_check(const struct worker_options *options, struct buf *spec, int interrupt_fd,
                    struct pool *pool, struct check_result *result, struct error *error);
/* Blocks likewise, but fails only if the compiler refuses the kernel. That this machine has no device, or
 * an unfit one, says nothing about the grid's. */
bool one_shot_screen(const struct worker_options *options, struct buf *spec, struct error *error);
