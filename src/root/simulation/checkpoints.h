/* When a job saves, and when a save counts. The root judges by the holders' reports alone. */
#pragma once

#include "root/simulation/balance.h"

struct checkpoints {
    const struct attempt *attempt;
    struct balance *balance;
    int64_t saving; /* the step of the one under way, or -1 */
    int64_t save_window;
    int64_t began_at, began_step; /* as it was granted */
    int64_t reached_at;           /* when the job got to its step; 0 before */
    double step_us_before;
    int64_t moved_at;  /* when the save last got on */
    int64_t behind_at; /* when a node was last known to be still saving */
    double cost_s;
    int64_t reach;              /* of the outputs */
    int64_t ready_to, ready_at; /* for clients, and since when */
    int64_t look_at;
};

/* As an attempt begins. */
void checkpoints_start(struct checkpoints *checkpoints);
/* Gives up the save that is under way. */
void checkpoints_end(struct checkpoints *checkpoints);
/* The same for a save that no device has begun. Another is due at once. */
void checkpoints_give_up(struct checkpoints *checkpoints);
bool checkpoints_are_due(const struct checkpoints *checkpoints);
/* Whether one will be due within the few steps that are granted ahead. */
bool checkpoints_are_near(const struct checkpoints *checkpoints);
/* Has the window save the state that it begins with. */
void checkpoints_on_save(struct checkpoints *checkpoints, struct window *window);
/* Commits a save that is whole. Returns why the attempt must be rolled back, or NULL. */
const char *checkpoints_advance(struct checkpoints *checkpoints);
/* Why some node finds no disk for what it saves; NULL if all do. */
const char *checkpoints_obstacle(const struct grid *grid);
