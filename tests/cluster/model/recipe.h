/* What a simulated job is made of, and the spec that follows from it. */
#pragma once

#include "job/job.h"

enum { RECIPE_SERIES = 2, PROBE_POINTS = 3 };

struct series_recipe {
    int64_t every, components;
    bool is_linear;
};

/* A step is: predict, {relax, relax and REDUCE, adapt} until the total is small, correct and REDUCE. An outer
 * loop repeats all of that, until the last stage's total is small too. */
struct solver_recipe {
    int64_t rounds, outer_rounds; /* the most that any step needs */
    int64_t test_every;
    bool predicts, adapts, corrects;
    int64_t unmet_step; /* the inner loop runs out in the step that would end here */
};

/* Zero leaves a feature out. */
struct recipe {
    int64_t shape[3];
    int64_t steps, components, radius;
    bool is_periodic, has_input;
    bool streams; /* each component is read at one offset, as in a lattice Boltzmann model */
    int64_t monitor_every, bins;
    bool feeds_kernel;
    int64_t until_step;  /* the monitor ends the job at its first sample from here on */
    bool until_by_clock; /* if the job has one; else by the monitor's value */
    bool is_endless;     /* with `until` and no series, the job names no last step */
    int64_t probe_every, view_every, snapshot_every;
    bool has_clock;     /* a scalar is the time */
    bool views_by_time; /* their `every` is half a step longer, and of that time */
    bool has_initial_views;
    int64_t start_step;
    struct solver_recipe solver;
    struct series_recipe series[RECIPE_SERIES];
    int64_t series_steps; /* that their frames suffice for */
    int64_t checkpoint_every_us, copies;
    int64_t best_steps, compile_us;
    double pass_cost;
    uint64_t seed; /* tells two jobs apart */
    struct job_needs needs;
    enum verify_level verify;
};

/* The limits of its tests are left at 0, as they depend on its blocks. It lives in the pool. */
struct job recipe_job(const struct recipe *recipe, struct pool *pool);
