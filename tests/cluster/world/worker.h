/* A device's worker. It computes nothing: it takes the time that the work would, and fails the history if
 * a command would have read anything but the right cells at the right step. */
#pragma once

#include "job/course.h"
#include "model/recipe.h"
#include "proto/packet.h"

struct machine;
struct workload;

/* How a device computes wrongly. It outlasts the worker's process. */
struct defect {
    double rate;      /* the share of its frames that go wrong, in every block */
    bool is_one_flip; /* the first is the last */
    bool errs_alike;  /* the same frame always goes wrong in the same way */
    int64_t errors;   /* so far, in its own blocks and aside */
};

struct worker {
    struct machine *machine;
    size_t device;
    double speed;    /* cell updates a second */
    double noise;    /* each frame's time is off by up to this share */
    double stalling; /* it stands still so many times as long as it computes */
    struct defect defect;
    int64_t audited_cells; /* of its own, in all its processes */

    bool is_on, is_hung, has_yielded;
    int64_t serial;  /* of its process */
    int64_t wakings; /* only the last that was set counts */
    VEC(struct command_due) commands;
    struct packet answer; /* to the first, once it is begun */
    int64_t began_at, answer_at;

    const struct workload *job; /* that it has loaded */
    uint64_t attempt;
    struct range owned;
    int64_t cells;
    range_set filled; /* the owned blocks that have a state */
    int64_t step;
    struct range passed; /* the steps within the last frame */
    double feed;
    int64_t frame_steps; /* between INNER and OUTER; else 0 */
    double frame_pace;
    double inner_share; /* of this frame, done before its halos */
    double surface;
    VEC(struct halo_part) halo;
    bool is_thin;
    int64_t skin_steps;   /* that it has taken in a thin frame */
    double interior_left; /* cell updates, likewise */
    bool is_filling_time; /* with that, until the next command */
    struct worker_legs {
        struct course course;
        int64_t taken; /* in this step, of those that compute cells */
        bool owes_totals;
        double totals[3];
    } legs;
    range_set unforced[RECIPE_SERIES]; /* the owned blocks that wait for a series' next frame */

    uint64_t frame_error;  /* what has gone wrong in the last frame; else 0 */
    bool is_tainted;       /* its state is wrong */
    enum fault_kind fault; /* `verify: full` has seen that, or a loop has run out */
    int64_t fault_step;
    struct worker *aside; /* holds an audit's blocks; NULL before the first */
};

void worker_start(struct worker *worker);
void worker_send(struct worker *worker, const struct packet *command);
/* Also frees all that it holds. */
void worker_stop(struct worker *worker);
void worker_crash(struct worker *worker);
