#include "job/cadence.h"

#include "base/random.h"

#include <math.h>

int64_t cadence_next(const struct job_view *view, int64_t step)
{
    if (view->every)
        return next_multiple(step, view->every);
    if (view->clock)
        return INT64_MAX;
    /* Seven steps of 0.01 reach 0.07, whatever the doubles say. */
    double period = view->period * (1 - JOB_TIME_TOLERANCE);
    for (int64_t count = (int64_t)((double)step / period);; count++)
        if (ceil((double)count * period) > (double)step)
            return (int64_t)ceil((double)count * period);
}

int64_t cadence_first_from(const struct job *job, const struct job_view *view, int64_t step)
{
    return view->is_initial && step <= job->start.step ? job->start.step
                                                       : cadence_next(view, max64(step - 1, job->start.step));
}

bool cadence_is_due(const struct job *job, const struct job_view *view, int64_t step)
{
    return cadence_first_from(job, view, step) == step;
}

bool cadence_has_clock(const struct job *job)
{
    for (size_t v = 0; v < job->views_count; v++)
        if (job->views[v].clock)
            return true;
    return false;
}

/* The greatest n for which `time >= n * period`, as a kernel would test it. */
static double periods_in(double time, double period)
{
    double count = floor(time / period);
    return count + (time >= (count + 1) * period) - (time < count * period);
}

bool cadence_strikes(const struct job_view *view, double before, double after)
{
    return view->clock && periods_in(after, view->period) > periods_in(before, view->period);
}

bool cadence_any_strikes(const struct job *job, double before, double after)
{
    for (size_t v = 0; v < job->views_count; v++)
        if (cadence_strikes(&job->views[v], before, after))
            return true;
    return false;
}

uint64_t cadence_quiet_id(const struct job_view *view)
{
    return hash_pair((uint64_t)view->clock, hash_bytes(&view->period, sizeof view->period));
}

int64_t cadence_may_be_due_from(const struct job *job, const struct job_view *view, const range_set *quiet,
                                int64_t step)
{
    int64_t first = cadence_first_from(job, view, step);
    return view->clock ? min64(first, range_set_reach(quiet, max64(step, job->start.step + 1))) : first;
}
