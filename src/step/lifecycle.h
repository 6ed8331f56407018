/* The life of a device's worker: starting it, loading and trying the kernel, and its faults and its death. */
#pragma once

#include "step/state.h"

void lifecycle_command(struct stepper *stepper, const struct operation *operation, struct buf *bulk);
/* A trial may kill the worker, so no command of the script is given during one. */
bool lifecycle_is_on_trial(const struct stepper *stepper);
/* To WORK_LOAD or WORK_TRIAL. */
void lifecycle_on_answer(struct stepper *stepper, const struct work_done *done, int64_t running_us);
void lifecycle_on_death(struct stepper *stepper, const char *cause);
/* Does nothing more in this attempt, and reports why. */
void lifecycle_halt(struct stepper *stepper, int64_t fault, struct range steps, const char *text);
/* Tells the root if it differs enough from what that knows. `done` may be NULL. */
void lifecycle_report(struct stepper *stepper, struct reading reading, const struct work_done *done);
/* Starts, tries, yields or stops the worker, as the node and the script need. */
void lifecycle_advance(struct stepper *stepper);
/* Stops the worker unless it has blocks or work, so that it starts anew. Returns whether it is off. */
bool lifecycle_stop_if_idle(struct stepper *stepper);
/* When the worker will count as hung. */
int64_t lifecycle_deadline(const struct stepper *stepper);

/* Call these once the context has its new spec, or its new attempt. */
void lifecycle_change_job(struct stepper *stepper);
void lifecycle_change_attempt(struct stepper *stepper);
void lifecycle_free(struct stepper *stepper);

static inline struct range work_steps(const struct work *work)
{
    return (struct range){work->step, work->step + max64(work->steps, 1)};
}
