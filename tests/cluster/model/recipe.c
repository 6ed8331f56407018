#include "model/recipe.h"

#include "job/forcing.h"

enum { MOST_FIELDS = 1 + 2 * RECIPE_SERIES, MOST_STAGES = 5 };

static void add_field(struct job *job, const char *name, int64_t components, bool is_forced)
{
    struct job_field *field = &job->fields[job->fields_count++];
    *field = job->fields[0];
    field->name = name;
    field->components = max64(components, 1);
    field->is_forced = field->constant = is_forced;
    field->from_file |= is_forced;
    field->is_carried &= !is_forced;
}

static void add_series(struct job *job, const struct recipe *recipe, struct pool *pool)
{
    job->forcings = pool_alloc(pool, RECIPE_SERIES, sizeof *job->forcings);
    for (size_t n = 0; n < RECIPE_SERIES && recipe->series[n].every; n++) {
        const struct series_recipe *series = &recipe->series[n];
        struct job_forcing *forcing = &job->forcings[job->forcings_count++];
        *forcing = (struct job_forcing){.field = (int64_t)job->fields_count, .every = series->every};
        add_field(job, pool_format(pool, "rain%zu", n), series->components, true);
        if (series->is_linear && series->every > 1) {
            forcing->second = (int64_t)job->fields_count;
            add_field(job, pool_format(pool, JOB_SECOND_PREFIX "rain%zu", n), series->components, true);
        }
        forcing->frames = job_frames_needed(forcing, max64(recipe->series_steps, recipe->steps));
    }
}

static void add_fields(struct job *job, const struct recipe *recipe, struct pool *pool)
{
    struct job_rule *rules = pool_alloc(pool, JOB_SIDES, sizeof *rules);
    for (size_t axis = 0; axis < 3; axis++) {
        job->shape[axis] = recipe->shape[axis];
        job->axes += job->axes || job->shape[axis] > 1 || axis == 2;
        job->radius[axis] = job->axes ? recipe->radius : 0;
        rules[2 * axis].kind = rules[2 * axis + 1].kind =
            recipe->is_periodic && job->axes ? RULE_PERIODIC : RULE_CLAMP;
    }
    job->fields = pool_alloc(pool, MOST_FIELDS, sizeof *job->fields);
    job->fields[0] = (struct job_field){.type = TYPE_F32,
                                        .has_components = true,
                                        .from_file = recipe->has_input,
                                        .is_carried = recipe->start_step > 0,
                                        .rules = rules,
                                        .rules_count = JOB_SIDES};
    add_field(job, "u", recipe->components, false);
    add_series(job, recipe, pool);
}

/* It reads every field and writes the first, and gives terms to these totals. */
static void add_stage(struct job *job, const char *name, struct range totals)
{
    static int64_t indices[MOST_FIELDS] = {0, 1, 2, 3, 4};
    struct job_stage *stage = &job->stages[job->stages_count++];
    *stage = (struct job_stage){.name = name,
                                .writes = indices,
                                .writes_count = 1,
                                .reads = indices,
                                .reads_count = job->fields_count,
                                .totals = indices + totals.begin,
                                .totals_count = (size_t)range_length(totals)};
    memcpy(stage->radius, job->radius, sizeof stage->radius);
}

static void end_loop(struct job *job, int64_t first, int64_t rounds, int64_t every, int64_t total)
{
    job->loops[job->loops_count++] = (struct job_loop){.first = first,
                                                       .end = (int64_t)job->stages_count,
                                                       .rounds = rounds,
                                                       .every = every,
                                                       .until.number = (int64_t)job->scalars_count + total};
}

static void add_solver(struct job *job, const struct solver_recipe *solver, struct pool *pool)
{
    static struct job_value totals[] = {{.name = "residual", .op = REDUCE_SUM},
                                        {.name = "norm", .op = REDUCE_SUM},
                                        {.name = "drift", .op = REDUCE_SUM}};
    job->totals = totals;
    job->totals_count = COUNT_OF(totals);
    job->loops = pool_alloc(pool, 2, sizeof *job->loops);
    if (solver->predicts)
        add_stage(job, "predict", (struct range){0});
    add_stage(job, "red", (struct range){0});
    add_stage(job, "black", (struct range){0, 2});
    if (solver->adapts)
        job->stages[job->stages_count++] = (struct job_stage){.name = "adapt", .is_once = true};
    end_loop(job, solver->predicts, solver->rounds, max64(solver->test_every, 1), 0);
    if (solver->corrects || solver->outer_rounds)
        add_stage(job, "correct", (struct range){2, solver->outer_rounds ? 3 : 2});
    if (solver->outer_rounds)
        end_loop(job, 0, solver->outer_rounds, 1, 2);
}

static void add_view(struct job *job, const struct recipe *recipe, const char *name, struct slice slice,
                     int64_t every)
{
    if (every)
        job->views[job->views_count++] =
            (struct job_view){.name = name,
                              .slice = slice,
                              .every = recipe->views_by_time ? 0 : every,
                              .period = recipe->views_by_time ? (double)every + 0.5 : 0,
                              .clock = recipe->views_by_time ? job->clock : 0,
                              .is_initial = recipe->has_initial_views};
}

static void add_outputs(struct job *job, const struct recipe *recipe, struct pool *pool)
{
    struct slice plane = slice_whole(job->shape);
    plane.start[1] = job->shape[1] / 2;
    plane.count[1] = 1;
    job->views = pool_alloc(pool, 2, sizeof *job->views);
    add_view(job, recipe, "u", slice_whole(job->shape), recipe->snapshot_every);
    add_view(job, recipe, "plane", plane, recipe->view_every);
    struct job_probe probe = {
        .name = "gauges", .points_count = 3 * (size_t)PROBE_POINTS, .every = recipe->probe_every};
    probe.points = pool_alloc(pool, probe.points_count, sizeof *probe.points);
    for (int64_t n = 0; n < (int64_t)probe.points_count; n++)
        probe.points[n] = (job->shape[n % 3] - 1) * (n / 3) / (PROBE_POINTS - 1);
    job->probes = pool_copy(pool, &probe, 1, sizeof probe);
    job->probes_count = recipe->probe_every > 0;
}

static void add_monitor(struct job *job, const struct recipe *recipe, struct pool *pool)
{
    static struct job_value value = {.name = "total", .op = REDUCE_SUM};
    struct job_value array = {.name = "histogram", .op = REDUCE_SUM, .bins = recipe->bins};
    job->monitor = (struct job_monitor){.every = recipe->monitor_every,
                                        .values = &value,
                                        .values_count = 1,
                                        .arrays = pool_copy(pool, &array, 1, sizeof array),
                                        .arrays_count = recipe->bins > 0,
                                        .feeds_kernel = recipe->feeds_kernel,
                                        .has_until = recipe->until_step > 0,
                                        .until_column = recipe->until_by_clock && recipe->has_clock,
                                        .until_above = true};
    if (job->monitor.has_until && recipe->is_endless && !job->forcings_count)
        job->steps = JOB_MAX_STEPS;
}

struct job recipe_job(const struct recipe *recipe, struct pool *pool)
{
    static struct job_number time = {.name = "t", .type = TYPE_F64};
    struct job job = {.format = JOB_FORMAT,
                      .name = "job",
                      .steps = recipe->steps,
                      .start.step = recipe->start_step,
                      .stages = pool_alloc(pool, MOST_STAGES, sizeof *job.stages),
                      .scalars = &time,
                      .scalars_count = recipe->has_clock,
                      .clock = recipe->has_clock,
                      .checkpoint_every_us = recipe->checkpoint_every_us,
                      .checkpoint_copies = recipe->copies ? recipe->copies : 2,
                      .seed = recipe->seed,
                      .inputs_hash = (uint64_t)recipe->solver.unmet_step,
                      .needs = recipe->needs,
                      .verify = recipe->verify};
    add_fields(&job, recipe, pool);
    if (recipe->solver.rounds)
        add_solver(&job, &recipe->solver, pool);
    else
        add_stage(&job, "update", (struct range){0});
    add_outputs(&job, recipe, pool);
    if (recipe->monitor_every)
        add_monitor(&job, recipe, pool);
    return job;
}
