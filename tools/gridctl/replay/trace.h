/* Runs the scheduler through a job log on a virtual clock. At each instant, jobs end, then jobs arrive, then
 * there is one pass. */
#pragma once

#include "gridctl/replay/swf.h"
#include "sched/batch/backfill.h"

struct trace_result {
    int64_t sum_wait_s, max_wait_s;
    int64_t makespan_s; /* from the first submission to the last end */
    double mean_bsld;   /* bounded slowdown */
    double utilisation;
};

/* Sets each job's start. With fair share, all users who have arrived have equal targets. */
struct trace_result trace_replay(struct swf *log, enum backfill_policy policy, bool fairshare);
