/* One command of a worker, as it is carried out: the checks and costs that all kinds share. */
#pragma once

#include "world/world.h"

struct turn {
    struct worker *worker; /* or its `aside` */
    struct defect *defect;
    struct world *world;
    const struct workload *job;
    const struct plan *plan;
    const struct work *work;
    const struct buf *given;
    struct work_done done;
    VEC(struct sample) samples;
    struct buf *bulk;
    int64_t takes_us;
    struct pool pool;
};

/* For a frame of so many steps, for the monitor if there are none, or for a leg. */
struct halo_need {
    int64_t steps;
    bool is_leg;
    size_t leg;
};

static inline uint64_t hash_parts(const struct halo_part *parts, size_t count)
{
    return hash_bytes(parts, count * sizeof *parts);
}

void turn_fail(struct turn *turn, const char *why);

/* Each fails the history unless it holds, and returns whether it does. */
static inline bool turn_require(struct turn *turn, bool holds, const char *otherwise)
{
    if (!holds)
        turn_fail(turn, otherwise);
    return holds;
}

bool turn_require_frames(struct turn *turn);
bool turn_require_state(struct turn *turn, struct range blocks);

/* Geometry repeats frame after frame, so each question is worked out once. */
bool turn_is_new_question(struct turn *turn, uint64_t question);
box_list turn_halo_of(const struct turn *turn, int64_t field, int64_t component);
void turn_use_halo(struct turn *turn, struct halo_need need);

void turn_begin_frame(struct turn *turn);
void turn_compute(struct turn *turn, double updates);
void turn_perhaps_err(struct turn *turn);
