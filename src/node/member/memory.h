/* Divides a node's memory among the devices that can run its job. */
#pragma once

#include "base/units.h"
#include "proto/seat.h"
#include "step/state.h"

struct budget {
    int64_t bytes;   /* for the node and its workers; 0 if each device keeps what it was given */
    bool is_default; /* the user has named no limit, so some is left for others */
};

/* What a job may use on one of so many devices. If even the reserve does not fit, this is negative by what
 * is missing. */
int64_t memory_share(struct budget budget, const struct device *device, int64_t sharers);

/* `steppers` are those of the `devices`, and there is at least one. */

/* Gives each device its equal part, for a new job. */
void memory_reset(struct budget budget, struct device *devices, struct stepper *steppers, size_t count);
/* Passes on the parts of the devices that have been found unfit, if the job could use more. */
void memory_pass_on(struct budget budget, struct device *devices, struct stepper *steppers, size_t count);
