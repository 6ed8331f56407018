#include "job/course.h"

static int innermost_loop(const struct job *job, size_t stage)
{
    for (size_t n = 0; n < job->loops_count; n++)
        if (job->loops[n].first <= (int64_t)stage && (int64_t)stage < job->loops[n].end)
            return (int)n;
    return -1;
}

struct legs course_legs(const struct job *job, struct pool *pool)
{
    if (!job_goes_by_legs(job))
        return (struct legs){0};
    struct leg *legs = pool_alloc(pool, job->stages_count, sizeof *legs);
    size_t count = 0;
    for (size_t s = 0; s < job->stages_count; s++) {
        struct leg leg = {.first = s, .is_once = job->stages[s].is_once, .loop = innermost_loop(job, s)};
        if (!s || leg.is_once || legs[count - 1].is_once || leg.loop != legs[count - 1].loop ||
            job->stages[s - 1].totals_count)
            legs[count++] = leg;
        legs[count - 1].end = s + 1;
    }
    return (struct legs){.at = legs, .count = count};
}

const struct job_loop *course_go_on(struct course *course, const struct job *job, struct legs legs,
                                    const double *numbers)
{
    for (size_t n = 0; n < job->loops_count; n++) {
        const struct job_loop *loop = &job->loops[n];
        if (loop->end != (int64_t)legs.at[course->leg].end)
            continue;
        int64_t rounds = ++course->rounds[n];
        bool is_tested = numbers && loop->every && (rounds % loop->every == 0 || rounds == loop->rounds);
        bool is_met = is_tested && condition_holds(loop->until, numbers);
        course->finished++;
        if (!is_met && rounds < loop->rounds) {
            while ((int64_t)legs.at[course->leg].first > loop->first)
                course->leg--;
            return NULL;
        }
        if (is_tested && !is_met && !loop->may_run_out)
            return loop;
        course->rounds[n] = 0;
    }
    course->leg++;
    return NULL;
}

size_t course_guess(struct course course, const struct job *job, struct legs legs, bool has_run)
{
    if (has_run)
        course_go_on(&course, job, legs, NULL);
    /* A loop of nothing but `once` stages could take long. */
    for (size_t n = 0; n < legs.count && course.leg < legs.count; n++) {
        if (!legs.at[course.leg].is_once)
            return course.leg;
        course_go_on(&course, job, legs, NULL);
    }
    return legs.count;
}
