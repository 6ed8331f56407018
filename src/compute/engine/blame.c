#include "compute/engine/blame.h"

#include "compute/engine/state.h"

#include <inttypes.h>

bool blame_bad_read(const struct model *model, int64_t stage_index, int64_t step, uint32_t bad,
                    struct fault *fault)
{
    const struct job *job = model->job;
    const struct model_stage *stage = &model->stages[stage_index];
    size_t subject = bad & ((1 << GN_BAD_AXIS_SHIFT) - 1);
    int axis = (int)(bad >> GN_BAD_AXIS_SHIFT & 3),
        distance = (int)(bad >> GN_BAD_DISTANCE_SHIFT & GN_BAD_FARTHEST);
    fault->step = step;
    if (bad >> GN_BAD_KIND_SHIFT == GN_BAD_TABLE) {
        const struct job_table *table = &job->tables[bad & ((1 << GN_BAD_KIND_SHIFT) - 1)];
        return fault_set(
            fault, FAULT_BAD_READ,
            "STAGE(%s) reads outside table '%s' at step %" PRId64 "; keep the index from 0 to %" PRId64,
            stage->name, table->name, step, (int64_t)table->entries.size / type_bytes(table->type) - 1);
    }
    const struct job_field *field = &job->fields[subject];
    if (bad >> GN_BAD_KIND_SHIFT == GN_BAD_COMPONENT)
        return fault_set(fault, FAULT_BAD_READ,
                         "STAGE(%s) goes past the components of '%s' at step %" PRId64
                         "; keep the component from 0 to %" PRId64,
                         stage->name, field->name, step, field->components - 1);
    const char *remedy =
        stage_index == model->init ? ", but STAGE(init) can read only the cell itself"
        : distance > JOB_MAX_RADIUS
            ? ", which is past the limit of 16; offsets count from this cell, so u(-1) is what C calls u[I-1]"
            : "; raise 'radius' in the job file";
    return fault_set(fault, FAULT_BAD_READ,
                     "STAGE(%s) reads '%s' past its radius of %" PRId64 " on axis %d at step %" PRId64
                     ": it needs radius %d%s",
                     stage->name, field->name, stage->radius[axis], axis - (int)(3 - job->axes), step,
                     distance, remedy);
}

bool blame_reads(const struct model *model, const struct pass *pass, struct gn_findings findings,
                 struct fault *fault)
{
    return !findings.bad ||
           blame_bad_read(model, pass->first_stage + findings.bad_order % pass->stages,
                          pass->step + findings.bad_order / pass->stages, findings.bad, fault);
}

/* A NaN spreads, so the pass is run again with fewer steps until the cell where it arose stands alone. */
bool blame_not_finite(struct driver *driver, const struct pass *whole, const box_list *tiles,
                      struct fault *fault)
{
    struct pass pass = *whole;
    int64_t finite = 0, not_finite = whole->steps;
    for (int64_t run = not_finite; not_finite - finite > 1 || run != not_finite;) {
        struct gn_findings findings = {0};
        run = (finite + not_finite + 1) / 2;
        pass_set_steps(driver->model, &pass, run);
        if (driver_run(driver, &pass, tiles, &findings, fault) < 0)
            return false;
        if (findings.not_finite || run == not_finite)
            not_finite = run;
        else
            finite = run;
    }
    char when[64];
    fault->step = pass.step + not_finite - 1;
    snprintf(when, sizeof when, "after the step with STEP == %" PRId64, fault->step);
    return state_find_not_finite(driver, &pass, tiles, when, fault) &&
           fault_set(fault, FAULT_NOT_FINITE,
                     "a field is NaN or infinite %s, but not when that step is run again", when);
}
