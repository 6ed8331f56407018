/* Runs the queue's backfill pass and fair share through a job log, on one pool of cores and a virtual clock.
 * At each instant, jobs end, then jobs arrive, then there is one pass. The live queue's share_plan, which
 * fits jobs to whole nodes, takes no part. */
#pragma once

#include "gridctl/replay/swf.h"
#include "sched/batch/backfill.h"

struct log_metrics {
    int64_t sum_wait_s, max_wait_s;
    int64_t makespan_s; /* from the first submission to the last end */
    double mean_bsld;   /* bounded slowdown */
    double utilisation;
};

/* Sets each job's start. With fair share, all users who have arrived have equal targets. */
struct log_metrics simulate_log(struct swf *log, enum backfill_policy policy, bool fairshare);
