#include "compute/engine/blame.h"

#include <inttypes.h>

#define NOT_FINITE_REMEDY                                                                                    \
    "look for a step that is too long to be stable or a value out of a function's range, or set allow_nan: " \
    "true if NaN "                                                                                           \
    "and infinity are welcome"

/* The parts of a mistake's word; see kernels/launch.h. */
struct mistake {
    const struct model_stage *stage;
    int64_t step, kind, number;
    size_t field;
};

bool blame_not_finite(const struct model *model, size_t field, int64_t component, const int64_t cell[3],
                      bool is_nan, const char *when, struct fault *fault)
{
    const struct job_field *about = &model->job->fields[field];
    struct pool pool = {0};
    (void)fault_set(fault, FAULT_NOT_FINITE, "field '%s'%s is %s at cell %s %s; " NOT_FINITE_REMEDY,
                    about->name,
                    about->has_components ? pool_format(&pool, ", component %" PRId64 ",", component) : "",
                    is_nan ? "NaN" : "infinite", model_cell_text(model, cell, &pool), when);
    pool_free(&pool);
    return false;
}

static bool blame_value(const struct model *model, struct mistake mistake, int64_t flat, struct fault *fault)
{
    const int64_t *shape = model->job->shape;
    const int64_t cell[3] = {flat / shape[2] / shape[1], flat / shape[2] % shape[1], flat % shape[2]};
    char *when = mistake.stage == &model->stages[model->init]
                     ? mem_format("after STAGE(init)")
                     : mem_format("after STAGE(%s) in the step with STEP == %" PRId64, mistake.stage->name,
                                  mistake.step);
    blame_not_finite(model, mistake.field, mistake.number >> GN_BAD_AXIS_SHIFT, cell,
                     mistake.kind == GN_BAD_NAN, when, fault);
    free(when);
    return false;
}

static bool blame_radius(const struct model *model, struct mistake mistake, struct fault *fault)
{
    int axis = model->axes[mistake.number >> GN_BAD_AXIS_SHIFT & 3],
        distance = (int)(mistake.number >> GN_BAD_DISTANCE_SHIFT);
    const char *remedy =
        mistake.stage == &model->stages[model->init] ? ", but STAGE(init) can read only the cell itself"
        : distance > JOB_MAX_RADIUS
            ? ", which is past the limit of 16; offsets count from this cell, so u(-1) is what C calls u[I-1]"
            : "; raise 'radius' in the job file";
    return fault_set(fault, FAULT_BAD_READ,
                     "STAGE(%s) reads '%s' past its radius of %" PRId64 " on axis %d at step %" PRId64
                     ": it needs radius %d%s",
                     mistake.stage->name, model->job->fields[mistake.field].name, mistake.stage->radius[axis],
                     axis - (int)(3 - model->job->axes), mistake.step, distance, remedy);
}

static bool blame_index(const struct job *job, struct mistake mistake, struct fault *fault)
{
    const char *stage = mistake.stage->name;
    if (mistake.kind == GN_BAD_TABLE) {
        static const char *const on_axis[] = {" on axis 0", " on axis 1", " on axis 2"};
        const struct job_table *table = &job->tables[mistake.number / GN_TABLE_AXES];
        size_t axis = (size_t)mistake.number % GN_TABLE_AXES;
        return fault_set(fault, FAULT_BAD_READ,
                         "STAGE(%s) reads outside table '%s'%s at step %" PRId64
                         "; keep the index from 0 to %" PRId64,
                         stage, table->name, job_table_axes(table) > 1 ? on_axis[axis] : "", mistake.step,
                         job_table_length(table, axis) - 1);
    }
    if (mistake.kind == GN_BAD_BIN)
        return fault_set(fault, FAULT_BAD_READ,
                         "STAGE(%s) gives a term to a bin that '%s' lacks at step %" PRId64
                         "; keep the bin from 0 to %" PRId64,
                         stage, job->monitor.arrays[mistake.number].name, mistake.step,
                         job->monitor.arrays[mistake.number].bins - 1);
    if (mistake.kind == GN_BAD_COMPONENT)
        return fault_set(fault, FAULT_BAD_READ,
                         "STAGE(%s) goes past the components of '%s' at step %" PRId64
                         "; keep the component from 0 to %" PRId64,
                         stage, job->fields[mistake.field].name, mistake.step,
                         job->fields[mistake.field].components - 1);
    return fault_set(fault, FAULT_BAD_READ, "%s:%" PRId64 ": STAGE(%s) %s at step %" PRId64, job->source_name,
                     mistake.number, stage,
                     mistake.kind == GN_BAD_INDEX ? "has an index outside its array"
                                                  : "divides an integer by zero",
                     mistake.step);
}

bool blame_findings(const struct model *model, struct gn_findings findings, struct fault *fault)
{
    if (!findings.bad)
        return true;
    struct mistake mistake = {
        .stage = &model->stages[findings.stage == GN_BEFORE_STAGES ? model->monitor : findings.stage],
        .step = fault->step = findings.step,
        .kind = findings.bad >> GN_BAD_KIND_SHIFT,
        .number = findings.bad % (1 << GN_BAD_KIND_SHIFT),
        .field = (size_t)findings.bad % (1 << GN_BAD_AXIS_SHIFT)};
    if (mistake.kind == GN_BAD_SCALAR)
        return fault_set(fault, FAULT_NOT_FINITE,
                         "scalar '%s' is NaN or infinite after STAGE(%s) in the step with STEP == %" PRId64
                         "; " NOT_FINITE_REMEDY,
                         model->job->scalars[mistake.number].name, mistake.stage->name, mistake.step);
    if (mistake.kind == GN_BAD_RADIUS)
        return blame_radius(model, mistake, fault);
    return mistake.kind > GN_BAD_NAN ? blame_index(model->job, mistake, fault)
                                     : blame_value(model, mistake, findings.cell, fault);
}
