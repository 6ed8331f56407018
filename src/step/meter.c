#include "step/meter.h"

#include "base/units.h"

#include <math.h>

enum { MOST_DOUBLINGS = 10 };
#define FIRST_EXPIRY_US (4 * SECOND)
#define MEMORY_S 1.5
#define LEAST_MEASURED_S 0.05
/* A small share is mostly overlap, and would look slow, and so shrink further. This stops that. */
#define LEAST_USEFUL_SHARE 0.5

void meter_add_frame(struct meter *meter, int64_t now, int64_t useful, int64_t updates, int64_t busy_us)
{
    double busy_s = fmax((double)busy_us, 1) * 1e-6, wall_s = (double)(now - meter->last_frame_at) * 1e-6;
    if (meter->is_warm) {
        /* Frames longer than the memory are still averaged over a few. */
        double kept = fmax(exp(-wall_s / MEMORY_S), 0.5);
        meter->useful = meter->useful * kept + (double)useful;
        meter->updates = meter->updates * kept + (double)updates;
        meter->busy_s = meter->busy_s * kept + busy_s;
        meter->wall_s = meter->wall_s * kept + wall_s;
    }
    meter->is_warm = true;
    meter->last_frame_at = now;
}

bool meter_expire(struct meter *meter, int64_t now)
{
    if (meter->wall_s <= 0 || now - meter->last_frame_at < FIRST_EXPIRY_US << meter->expiries)
        return false;
    *meter = (struct meter){.expiries = meter->expiries + (meter->expiries < MOST_DOUBLINGS)};
    return true;
}

double meter_weight(const struct meter *meter)
{
    if (meter->wall_s < LEAST_MEASURED_S)
        return 0;
    return fmax(meter->useful, LEAST_USEFUL_SHARE * meter->updates) / meter->busy_s;
}

double meter_busy(const struct meter *meter)
{
    return meter->wall_s > 0 ? fmin(meter->busy_s / meter->wall_s, 1) : 0;
}
