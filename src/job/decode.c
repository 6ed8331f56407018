/* Checks a spec that came from a peer or a disk, so that no other code has to doubt a job's contents. */
#include "job/names.h"
#include "job/outputs.h"
#include "job/spread.h"

#include <math.h>

struct checker {
    const struct job *job;
    struct map variables, columns, totals, views, arrays; /* sets in which a name may stand once */
};

static bool within(int64_t value, int64_t low, int64_t high)
{
    return value >= low && value <= high;
}

static bool is_index(int64_t index, size_t count)
{
    return index >= 0 && (uint64_t)index < count;
}

static bool is_padding(const struct job *job, int axis)
{
    return axis < 3 - job->axes;
}

static bool claim(struct checker *checker, struct map *set, const char *name, enum name_use use)
{
    return !name_problem(name, use, checker->job->axes) && name_add(set, name);
}

static bool radius_is_valid(const struct job *job, const int64_t radius[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (!within(radius[axis], 0, is_padding(job, axis) ? 0 : JOB_MAX_RADIUS))
            return false;
    return true;
}

static bool ascend(const int64_t *indices, size_t count, size_t among)
{
    for (size_t i = 0; i < count; i++)
        if (!is_index(indices[i], among) || (i && indices[i] <= indices[i - 1]))
            return false;
    return true;
}

static bool fields_ascend(const struct job *job, const int64_t *fields, size_t count)
{
    return ascend(fields, count, job->fields_count);
}

static bool check_shape(struct checker *checker)
{
    const struct job *job = checker->job;
    if (!within(job->axes, 1, 3))
        return false;
    int64_t cells = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t most = is_padding(job, axis) ? 1 : min64(JOB_MAX_AXIS, JOB_MAX_CELLS / cells);
        if (!within(job->shape[axis], 1, most))
            return false;
        cells *= job->shape[axis];
    }
    return radius_is_valid(job, job->radius);
}

static bool check_settings(struct checker *checker)
{
    const struct job *job = checker->job;
    return !name_problem(job->name, NAME_JOB, job->axes) && within(job->steps, 0, JOB_MAX_STEPS) &&
           within(job->checkpoint_every_us, 0, JOB_MAX_DURATION_US) &&
           within(job->checkpoint_copies, 0, JOB_MAX_COPIES) && within(job->needs.cores, 0, INT32_MAX) &&
           within(job->needs.gpus, 0, INT32_MAX) && within(job->needs.memory, 0, JOB_MAX_NEEDED_BYTES) &&
           within(job->needs.time_us, 0, JOB_MAX_DURATION_US) && job->needs.budget >= 0 &&
           within(job->verify, 0, VERIFY_LEVEL_COUNT - 1) && !(job->verify == VERIFY_FULL && job->fast_math);
}

static bool check_kernel(struct checker *checker)
{
    const struct job *job = checker->job;
    /* The limit is on the user's file. YAML's escapes can make the text longer. */
    return strlen(job->source) <= 3 * (size_t)JOB_MAX_TEXT_BYTES && !strpbrk(job->source_name, "\"\\\n\r") &&
           within(job->source_line, 0, JOB_MAX_TEXT_BYTES);
}

static bool rules_are_valid(const struct job *job, const struct job_field *field)
{
    if (field->rules_count != JOB_SIDES)
        return false;
    for (size_t side = 0; side < JOB_SIDES; side++) {
        const struct job_rule *rule = &field->rules[side];
        bool periodic = job->fields[0].rules[side - side % 2].kind == RULE_PERIODIC;
        if (!is_index(rule->kind, RULE_KIND_COUNT) || (rule->kind == RULE_PERIODIC) != periodic ||
            !type_holds(field->type, rule->value) ||
            (rule->kind == RULE_ANTISYMMETRIC && field->type == TYPE_U8))
            return false;
    }
    return true;
}

static bool check_fields(struct checker *checker)
{
    const struct job *job = checker->job;
    int64_t room = JOB_MAX_COMPONENTS;
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        const char *shown = field->is_forced ? text_after(field->name, JOB_SECOND_PREFIX) : NULL;
        bool is_named =
            shown ? name_is_in(&checker->variables, shown) && name_add(&checker->variables, field->name)
                  : claim(checker, &checker->variables, field->name, NAME_VARIABLE);
        if (!is_named || (field->is_forced && !field->constant) || !is_index(field->type, TYPE_COUNT) ||
            !type_holds(field->type, field->value) ||
            !within(field->components, 1, field->has_components ? room : min64(room, 1)) ||
            !rules_are_valid(job, field))
            return false;
        room -= field->components;
    }
    return job->fields_count > 0;
}

static bool numbers_are_valid(struct checker *checker, const struct job_number *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!claim(checker, &checker->variables, numbers[i].name, NAME_VARIABLE) ||
            !is_index(numbers[i].type, TYPE_COUNT) || !type_holds(numbers[i].type, numbers[i].value))
            return false;
    return true;
}

static bool check_numbers(struct checker *checker)
{
    const struct job *job = checker->job;
    return numbers_are_valid(checker, job->params, job->params_count) &&
           numbers_are_valid(checker, job->scalars, job->scalars_count);
}

static bool fills_its_shape(const struct job_table *table)
{
    int64_t rest = (int64_t)table->entries.size / type_bytes(table->type);
    for (size_t axis = 0; axis < table->shape_count; axis++) {
        if (table->shape[axis] < 1 || rest % table->shape[axis])
            return false;
        rest /= table->shape[axis];
    }
    return !table->shape_count || (rest == 1 && within((int64_t)table->shape_count, 2, 3));
}

static bool check_tables(struct checker *checker)
{
    int64_t room = JOB_MAX_TABLE_BYTES;
    for (size_t t = 0; t < checker->job->tables_count; t++) {
        const struct job_table *table = &checker->job->tables[t];
        int64_t bytes = (int64_t)table->entries.size;
        if (!claim(checker, &checker->variables, table->name, NAME_VARIABLE) ||
            !is_index(table->type, TYPE_COUNT) || !within(bytes, 1, room) ||
            bytes % type_bytes(table->type) || !fills_its_shape(table))
            return false;
        room -= bytes;
    }
    return true;
}

static bool check_stages(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t s = 0; s < job->stages_count; s++) {
        const struct job_stage *stage = &job->stages[s];
        if (!ascend(stage->totals, stage->totals_count, job->totals_count) ||
            (stage->is_once && (stage->reads_count || stage->writes_count || stage->totals_count)))
            return false;
        if ((name_problem(stage->name, NAME_STAGE, job->axes) && strcmp(stage->name, JOB_BLANK_STAGE) != 0) ||
            !radius_is_valid(job, stage->radius) || !fields_ascend(job, stage->reads, stage->reads_count) ||
            !fields_ascend(job, stage->writes, stage->writes_count))
            return false;
        for (size_t w = 0; w < stage->writes_count; w++)
            if (job->fields[stage->writes[w]].constant)
                return false;
    }
    return within((int64_t)job->stages_count, 1,
                  job_goes_by_legs(job) ? JOB_MAX_STAGES_IN_LEGS : JOB_MAX_STAGES);
}

static bool check_totals(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t t = 0; t < job->totals_count; t++)
        if (!claim(checker, &checker->totals, job->totals[t].name, NAME_VALUE) ||
            !is_index(job->totals[t].op, REDUCE_OP_COUNT))
            return false;
    return true;
}

static bool check_loops(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t n = 0; n < job->loops_count && n < JOB_MAX_LOOPS; n++) {
        const struct job_loop *loop = &job->loops[n];
        if (!within(loop->end, 1, (int64_t)job->stages_count) || !within(loop->first, 0, loop->end - 1) ||
            !within(loop->rounds, 1, INT32_MAX) || !within(loop->every, 0, INT32_MAX) ||
            (loop->every && !condition_is_valid(loop->until, job_number_count(job))))
            return false;
        for (const struct job_loop *earlier = job->loops; earlier < loop; earlier++)
            if (earlier->end > loop->end || (earlier->end > loop->first && earlier->first < loop->first))
                return false;
    }
    return job->loops_count <= JOB_MAX_LOOPS;
}

static bool check_space_and_time(struct checker *checker)
{
    const struct job *job = checker->job;
    const size_t counts[] = {job->space.origin_count, job->space.spacing_count, job->space.names_count};
    for (size_t n = 0; n < COUNT_OF(counts); n++)
        if (counts[n] && counts[n] != (size_t)job->axes)
            return false;
    for (int64_t axis = 0; axis < job->axes; axis++)
        if (!isfinite(job_origin(job, axis)) || !isfinite(job_spacing(job, axis)))
            return false;
    return within(job->clock, 0, (int64_t)job->scalars_count) && isfinite(job->step_time);
}

static bool check_start(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t n = 0; n < job->start.numbers_count; n++)
        if (n >= job_number_count(job) ||
            (n < job->scalars_count && !type_holds(job->scalars[n].type, job->start.numbers[n])))
            return false;
    return within(job->start.step, 0, job->steps);
}

static bool is_second_of(const struct job_field *second, const struct job_field *first)
{
    return second->is_forced && second->type == first->type && second->components == first->components &&
           type_is_float(first->type);
}

static bool check_forcings(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t n = 0; n < job->forcings_count; n++) {
        const struct job_forcing *forcing = &job->forcings[n];
        if (!is_index(forcing->field, job->fields_count) || !is_index(forcing->second, job->fields_count) ||
            (n && forcing->field <= forcing[-1].field) || !job->fields[forcing->field].is_forced ||
            (forcing->second && !is_second_of(&job->fields[forcing->second], &job->fields[forcing->field])) ||
            !within(forcing->every, 1, JOB_MAX_STEPS) ||
            !within(forcing->frames, job_frames_needed(forcing, job->steps),
                    JOB_MAX_CELLS / (job->shape[0] * job->shape[1] * job->shape[2])))
            return false;
    }
    return true;
}

static bool check_sources(struct checker *checker)
{
    const struct job *job = checker->job;
    int64_t room = JOB_MAX_POINTS, signal_room = JOB_MAX_TABLE_BYTES;
    for (size_t n = 0; n < job->sources_count; n++) {
        const struct job_source *source = &job->sources[n];
        if (!is_index(source->stage, job->stages_count) ||
            !job_stage_writes(&job->stages[source->stage], source->field) ||
            !spread_is_valid(&source->spread, job))
            return false;
        const struct job_field *field = &job->fields[source->field];
        int64_t positions = spread_positions(&source->spread, job);
        if (!type_is_float(field->type) || !within(source->component, 0, field->components - 1) ||
            (room -= positions * spread_cells(&source->spread, job)) < 0 ||
            (signal_room -= (int64_t)source->signal.size) < 0 ||
            (source->columns != 1 && source->columns != positions) ||
            (int64_t)source->signal.size / type_bytes(field->type) / source->columns < max64(job->steps, 1))
            return false;
    }
    return job->sources_count <= JOB_MAX_SOURCES;
}

static bool check_monitor(struct checker *checker)
{
    const struct job *job = checker->job;
    const struct job_monitor *monitor = &job->monitor;
    for (size_t s = 0; s < job->scalars_count; s++)
        name_add(&checker->columns, job->scalars[s].name);
    for (size_t v = 0; v < monitor->values_count; v++)
        if (!claim(checker, &checker->columns, monitor->values[v].name, NAME_VALUE) ||
            !is_index(monitor->values[v].op, REDUCE_OP_COUNT))
            return false;
    int64_t room = JOB_MAX_BINS;
    for (const struct job_value *array = monitor->arrays;
         array && array < monitor->arrays + monitor->arrays_count; room -= array++->bins)
        if (!claim(checker, &checker->columns, array->name, NAME_VALUE) ||
            !name_add(&checker->arrays, array->name) || !is_index(array->op, REDUCE_OP_COUNT) ||
            !within(array->bins, 1, room))
            return false;
    if (monitor->has_until && !condition_is_valid(job_until(monitor), job_column_count(job)))
        return false;
    return within(monitor->every, job_has_monitor_stage(job) || monitor->has_until, JOB_MAX_STEPS) &&
           (monitor->values_count || !monitor->feeds_kernel);
}

static bool cadence_is_valid(const struct job *job, const struct job_view *view)
{
    if (view->every)
        return within(view->every, 1, JOB_MAX_STEPS) && !view->clock;
    return view->clock ? view->clock == job->clock && view->period > 0 && isfinite(view->period)
                       : view->period > 1 && view->period <= JOB_MAX_STEPS;
}

static bool check_views(struct checker *checker)
{
    const struct job *job = checker->job;
    for (size_t v = 0; v < job->views_count; v++) {
        const struct job_view *view = &job->views[v];
        if (!claim(checker, &checker->views, view->name, NAME_ARRAY) ||
            !is_index(view->field, job->fields_count) || !cadence_is_valid(job, view))
            return false;
        for (int axis = 0; axis < 3; axis++) {
            int64_t start = view->slice.start[axis], stride = view->slice.stride[axis];
            int64_t count = view->slice.count[axis], last = job->shape[axis] - 1;
            if (!within(start, 0, last) || !within(stride, 1, JOB_MAX_AXIS) ||
                !within(count, 1, (last - start) / stride + 1) ||
                !within(view->dropped[axis], 0, count == 1) || !within(view->reversed[axis], 0, 1))
                return false;
        }
    }
    return true;
}

static bool check_results(struct checker *checker)
{
    const struct job *job = checker->job;
    if (!fields_ascend(job, job->results, job->results_count))
        return false;
    for (size_t r = 0; r < job->results_count; r++)
        name_add(&checker->arrays, job->fields[job->results[r]].name);
    return true;
}

static bool check_probes(struct checker *checker)
{
    const struct job *job = checker->job;
    int64_t room = JOB_MAX_POINTS;
    for (size_t p = 0; p < job->probes_count; p++) {
        const struct job_probe *probe = &job->probes[p];
        if (probe->spread.width && !spread_is_valid(&probe->spread, job))
            return false;
        int64_t points = probe_positions(probe, job) * probe_cells(probe, job);
        if (!claim(checker, &checker->arrays, probe->name, NAME_ARRAY) ||
            !is_index(probe->field, job->fields_count) || !within(probe->every, 1, JOB_MAX_STEPS) ||
            !within(points, 1, room) || probe->points_count % 3)
            return false;
        for (size_t i = 0; i < probe->points_count; i++)
            if (!within(probe->points[i], 0, job->shape[i % 3] - 1))
                return false;
        room -= points;
    }
    return true;
}

/* Each check relies on those before it. */
static const struct {
    const char *part;
    bool (*passes)(struct checker *checker);
} CHECKS[] = {
    {"shape or radius", check_shape},
    {"settings", check_settings},
    {"kernel", check_kernel},
    {"fields", check_fields},
    {"params or scalars", check_numbers},
    {"tables", check_tables},
    {"stages", check_stages},
    {"totals", check_totals},
    {"monitor", check_monitor},
    {"loops", check_loops},
    {"grid or time", check_space_and_time},
    {"start", check_start},
    {"series", check_forcings},
    {"sources", check_sources},
    {"views", check_views},
    {"results", check_results},
    {"probes", check_probes},
};

static bool check(const struct job *job, struct error *error)
{
    if (!job)
        return error_set(error, EXIT_BAD_INPUT, "the job's description is damaged; submit the job again");
    if (job->format != JOB_FORMAT)
        return error_set(
            error, EXIT_BAD_INPUT,
            "the job has format %lld, and this program reads format %d; use one version everywhere",
            (long long)job->format, JOB_FORMAT);
    struct checker checker = {.job = job};
    size_t passed = 0;
    while (passed < COUNT_OF(CHECKS) && CHECKS[passed].passes(&checker))
        passed++;
    map_free(&checker.variables);
    map_free(&checker.columns);
    map_free(&checker.totals);
    map_free(&checker.views);
    map_free(&checker.arrays);
    if (passed < COUNT_OF(CHECKS))
        return error_set(error, EXIT_BAD_INPUT,
                         "the job's description is not valid in its %s; submit the job again",
                         CHECKS[passed].part);
    return true;
}

struct job *job_decode(const void *spec, size_t size, struct pool *pool, struct error *error)
{
    struct job *job = codec_decode(&job_codec, spec, size, pool);
    return check(job, error) ? job : NULL;
}
