/* A device's weight: the cell updates a second that it reaches while it computes, smoothed over frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct meter {
    double useful, updates, busy_s; /* sums in which older frames fade */
    double wall_s;
    int64_t last_frame_at;
    int expiries;
    bool is_warm; /* the first frame on new memory is not counted */
};

/* `updates` includes the overlap that was computed twice; `useful` does not. */
void meter_add_frame(struct meter *meter, int64_t now, int64_t useful, int64_t updates, int64_t busy_us);
/* For a device with no blocks, which cannot show that it is fast again. Returns true when it forgets what it
 * measured, which it does ever more rarely, so that a device that stays slow costs little. */
bool meter_expire(struct meter *meter, int64_t now);
/* 0 until enough has been measured. */
double meter_weight(const struct meter *meter);
/* The share of the time that went to computing. */
double meter_busy(const struct meter *meter);
