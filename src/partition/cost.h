/* The cost model: how long a step takes, from the work on each device, the bytes of its halos and the delay
 * of its link. Devices weigh themselves by it, the root places blocks by it, and the network planner predicts
 * by it. */
#pragma once

#include "job/footprint.h"
#include "partition/split.h"

/* A reduction goes up a tree with this fanout until so few devices are left, which tell each other. */
enum { REDUCTION_FANOUT = 8, REDUCTION_EQUALS = 4 };

/* Who shares the array. */
struct company {
    int64_t devices;
    bool is_networked; /* they are on several nodes */
};

struct framing {
    int64_t steps;
    bool is_thin; /* halos cross before each stage; else they cross once, as deep as the frame is long */
};

/* What a framing means for all devices. */
struct exchange {
    const struct footprint *footprint;
    struct company company;
    struct framing framing;
    int64_t depth;             /* the steps of a frame that a sample or a view has cut short */
    double exchanges;          /* in a step */
    double below[3], above[3]; /* the bytes that come in a step, for each cell of a face */
    double in_turn[3];         /* the same if each exchange waits for the last, and takes its longer way */
};

/* One device's share of a step. */
struct step_cost {
    double work;        /* cell updates at its best rate, with borders and shallow passes counted in */
    double handling_us; /* commands, packing and encryption */
    double link_us;     /* until its halos have come; its interior hides some or all of that */
    double total_us;
    double halo_bytes; /* in or out, whichever is more */
};

struct exchange cost_exchange(const struct footprint *footprint, struct company company,
                              struct framing framing);

struct step_cost cost_of_part(const struct exchange *exchange, const struct part *part,
                              const struct outline *outline);
/* A step's time on the link that joins the part's zone to the others. */
double cost_of_uplink(const struct exchange *exchange, const struct part *part, const struct outline *zone);

/* These take the parts with their outlines. */
struct company cost_company(const part_list *parts);
/* The slowest device's or uplink's time, which is the job's. */
double cost_of_cut(const struct footprint *footprint, const part_list *parts, struct framing framing);
/* Of the device with most cells. */
int64_t cost_best_pass(const part_list *parts);
/* The one that makes a step shortest. */
struct framing cost_best_framing(const struct footprint *footprint, const part_list *parts);
