/* The way through a step that has totals, `once` stages or loops.
 *
 * Such a step is cut into legs. A leg is one `once` stage, or stages that follow each other with no total or
 * loop's end between them. So it needs one exchange of halos before it, and at most one reduction after it.
 */
#pragma once

#include "job/job.h"

struct leg {
    size_t first, end; /* its stages */
    bool is_once;
    int loop; /* the innermost around it, or -1 */
};

struct legs {
    const struct leg *at;
    size_t count; /* 0 unless the job goes by legs */
};

/* The list lives in the pool. */
struct legs course_legs(const struct job *job, struct pool *pool);

/* Zeroed, it stands at a step's first leg. */
struct course {
    size_t leg;       /* the count of legs once the step is over */
    int64_t finished; /* rounds of all loops together */
    int64_t rounds[JOB_MAX_LOOPS];
};

/* Goes on from a leg that has run. `numbers` are in the order of job_number_name. Returns a loop that has
 * reached its `max` and so fails the job, or NULL. */
const struct job_loop *course_go_on(struct course *course, const struct job *job, struct legs legs,
                                    const double *numbers);
/* The next leg that computes cells, from this one on or after it, if no `until` is met on the way. */
size_t course_guess(struct course course, const struct job *job, struct legs legs, bool has_run);
