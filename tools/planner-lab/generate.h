/* Seeded random flows on random sites, for comparing and testing the planners. */
#pragma once

#include "sched/dag/plan.h"

enum shape {
    SHAPE_LAYERS,    /* stages of any width, with random links to the two stages before */
    SHAPE_FORK_JOIN, /* wide stages that each end in one task */
    SHAPE_PIPELINES, /* many short chains, and one task that gathers them */
    SHAPE_WIDE,      /* layers whose tasks need unequal numbers of cores */
    SHAPE_COUNT,
};

const char *generate_shape_name(enum shape shape);
/* Everything lives in the pool. */
struct dag generate_dag(enum shape shape, size_t tasks, uint64_t seed, struct pool *pool);
/* Gives a dag two to four random sites, such as a generated one has. */
void generate_sites(struct dag *dag, uint64_t seed, struct pool *pool);
