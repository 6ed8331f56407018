/* Pairs each interconnect with each of its shapes, drops the pairs that break a limit or that another beats
 * in every way, and ranks the rest. */
#pragma once

#include "gridctl/topology/interconnect.h"

enum criterion { BY_DELAY, BY_THROUGHPUT, BY_COST, CRITERION_COUNT };

struct requirements {
    int64_t nodes;
    int64_t switch_ports, node_ports, budget; /* limits; 0 for none */
    bool excluded[SHAPE_KIND_COUNT];
    double load;                     /* of the switches, for their contention; above 0 and below 1 */
    double weights[CRITERION_COUNT]; /* none negative, and not all 0 */
};

enum verdict { VERDICT_RANKED, VERDICT_BEATEN, VERDICT_DROPPED };

struct candidate {
    const struct interconnect *interconnect;
    struct shape shape;
    int64_t switch_ports;                               /* the most that it may use */
    double least_delay_us, delay_us, greatest_delay_us; /* of one packet; delay_us is the mean */
    double throughput;                                  /* bytes a second of each host */
    double cost;

    enum verdict verdict;
    const char *reason; /* the limit that it breaks, or who beats it */
    double score;       /* if ranked: 1 would be the best in every criterion at once */
};

struct ranking {
    struct candidate *at; /* by verdict, and the ranked ones best first */
    size_t count, ranked;
};

/* The result lives in the pool, and points into the table. */
struct ranking ranking_make(struct interconnects table, const struct requirements *requirements,
                            struct pool *pool);
/* The delay of a packet over so many links of this shape. */
double ranking_delay_us(const struct interconnect *interconnect, const struct shape *shape, double distance,
                        double load);
