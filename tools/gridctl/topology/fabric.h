/* Ways to build one large switch out of small ones, and what contention costs inside a switch.
 * Traffic is random throughout: in each packet time, each input has a packet with probability `load`. */
#pragma once

#include <stdint.h>

enum fabric_kind {
    FABRIC_CROSSBAR,
    FABRIC_CLOS,
    FABRIC_CLOS_REARRANGEABLE,
    FABRIC_BENES,
    FABRIC_BANYAN,
    FABRIC_KIND_COUNT,
};

struct fabric {
    const char *name, *blocking;
    int64_t inputs; /* rounded up to fit */
    int64_t stages, crosspoints;
    int64_t edge_inputs, middle_switches; /* of a Clos network: its n and m */
    double delivered;                     /* with no buffers, the share of a full load that gets through */
};

/* For 2 inputs or more. */
struct fabric fabric_make(enum fabric_kind kind, int64_t inputs);

/* A Banyan of switches that have `size` inputs and as many outputs. */
struct switching_tree {
    int64_t size, inputs, levels, switches, crosspoints;
    double delay;     /* with buffers: the mean from end to end, in packet times */
    double delivered; /* with none: the share of the load that gets through */
};

/* For a size of 2 or more, and a load above 0 and below 1. */
struct switching_tree switching_tree_make(int64_t inputs, int64_t size, double load);
/* The mean packet times that a packet queues for its output in one switch. */
double switch_wait(int64_t size, double load);
