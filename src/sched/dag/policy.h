/* Spear's game, and the small network that plays it. A move puts one ready task on one site; the network
 * scores each legal move from features that have no unit, so one policy serves flows of any size. */
#pragma once

#include "sched/dag/board.h"

enum {
    POLICY_FEATURES = 12,
    POLICY_UNITS = 16,
    /* Moves are drawn from the ready tasks of highest rank, on the sites where each would end first. */
    GAME_TASKS = 6,
    GAME_SITES = 3,
    GAME_MOVES = GAME_TASKS * GAME_SITES,
};

/* One hidden layer of rectified units. All zeros plays at random. */
struct policy_net {
    float inputs[POLICY_FEATURES][POLICY_UNITS], biases[POLICY_UNITS], outputs[POLICY_UNITS];
};

/* Written by `planner-lab train`. */
extern const struct policy_net POLICY_TRAINED;

/* The first is the one that HEFT would make. */
struct moves {
    size_t count;
    struct offer offers[GAME_MOVES];
    float features[GAME_MOVES][POLICY_FEATURES];
};

struct game {
    struct board *board;
    struct frontier ready;
    size_t *waiting; /* parents that are not placed */
    size_t played;
};

void game_init(struct game *game, struct board *board, struct pool *pool);
void game_restart(struct game *game);
/* Returns false at the end: all tasks are placed, or one has no place and the plan is spoilt. */
bool game_moves(struct game *game, struct moves *moves);
void game_play(struct game *game, struct offer offer);

/* Also gives the hidden units' values. */
float policy_score(const struct policy_net *policy, const float *features, float *units);
/* The softmax of the scores. */
void policy_chances(const struct policy_net *policy, const struct moves *moves, float *chances);
