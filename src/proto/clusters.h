/* Between `gridctl pilot` and the root. One tells what the clusters' queues are doing, which the root plans
 * flows with; the other answers with what it has learnt of each cluster, which decides where pilots go. */
#pragma once

#include "base/codec.h"

// clang-format off
#define CLUSTER_PILOT_FIELDS(X) \
    X(1, TEXT, node)        /* the name that it joins under */ \
    X(2, INT, cores) \
    X(3, BOOL, is_running) \
    X(4, INT, waited_us)    /* in the queue */ \
    X(5, BOOL, has_start)   /* it runs, or Slurm says when it will */ \
    X(6, INT, starts_in_us) /* below 0 once it runs */
CODEC_STRUCT(cluster_pilot, CLUSTER_PILOT_FIELDS);

/* In a request, the three costs stand in until the root has observed its own. An answer has only the zone
 * and those costs. */
#define CLUSTER_FIELDS(X) \
    X(1, TEXT, zone) \
    X(2, REAL, speed) \
    X(3, REAL, bytes_per_second) \
    X(4, INT, queue_wait_us) \
    X(5, BOOL, runs_commands) \
    X(6, INT, life_us)     /* of a pilot */ \
    X(7, INT, spare_cores) /* that no pilot has asked for yet */ \
    X(8, LIST, pilots, cluster_pilot)
CODEC_STRUCT(cluster, CLUSTER_FIELDS);

/* Answered by another, with the same clusters in the same order. */
#define PILOT_REPORT_FIELDS(X) \
    X(1, ID, tag) \
    X(2, INT, round_us) /* the pause between two reports */ \
    X(3, LIST, clusters, cluster)
CODEC_STRUCT(pilot_report, PILOT_REPORT_FIELDS);
// clang-format on
