/* Times a device's frames from outside its worker, so that all that delays its neighbours counts. */
#pragma once

#include "proto/worker.h"

/* What the cost model expects of a frame. */
struct frame_size {
    double work, handling_us;
};

struct frame_times {
    double frames, work, handling_us;
    double running_us;            /* while the worker had its commands */
    double busy_us, unstalled_us; /* by the worker's own account */
    double span_us;               /* with the waits */
};

/* Starts zeroed. */
struct meter {
    struct frame_times command; /* as of its latest sign of life */
    struct frame_times frame;   /* so far */
    struct frame_times recent;  /* sums in which older frames fade */
    int64_t last_at;            /* of the latest frame or trial */
    double best_weight;
    bool is_warm; /* the first frame on new memory is not counted */
    int trials;
    double inner_share; /* of a frame, what should run ahead to cover the wait for its halos */
};

struct reading {
    double weight;    /* the work that it does in a second; 0 if not enough has been measured */
    double busy;      /* the share of the time that goes to that */
    int64_t stall_us; /* that it loses in each frame, if that has cut its weight to a fraction */
    bool is_silent;   /* so that is only a guess */
};

void meter_add_command(struct meter *meter, int64_t running_us, const struct work_done *done);
struct reading meter_end_frame(struct meter *meter, int64_t now, struct frame_size size);
/* How long the present command may run before its frame counts as stalled; NEVER if that is unknown. */
int64_t meter_patience(const struct meter *meter, struct frame_size size);
/* For a frame whose present command has run longer than that. */
struct reading meter_read_stall(const struct meter *meter, int64_t running_us, struct frame_size size);
/* The same for a frame of any number of rounds, of which `size` is one. Its weight is 0 unless it stalls. */
struct reading meter_read_loop_stall(const struct meter *meter, int64_t running_us, struct frame_size size);

/* Its halos came so long after the worker had begun the frame. */
void meter_add_wait(struct meter *meter, int64_t waited_us);

/* When a device with no blocks should show by a trial how fast it is now. That is ever more rarely. */
int64_t meter_next_trial(const struct meter *meter);
/* `done` is NULL for a trial that failed. */
struct reading meter_add_trial(struct meter *meter, int64_t now, int64_t running_us,
                               const struct work_done *done);
