/* One job in one worker: its steps, the comparison with its known answer, and its timing. */
#pragma once

#include "gridctl/selftest/line.h"

struct run {
    struct worker_setup setup;
    const struct job *job; /* as its file has it */
    int64_t side;          /* unless this is 0, it runs on a cube of so many cells, and is timed */
    int64_t warm_up_us, timed_us;
    int64_t held_bytes; /* set once it has loaded: of all its cells on the device */
};

/* The finding comes with its `expected`. Its reason lives in the pool. */
void run_job(struct line *line, struct run *run, struct finding *finding, struct pool *pool);
