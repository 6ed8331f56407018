/* A job compiled for a device, with what its stages read besides fields: the tables, and each step's numbers.
 */
#pragma once

#include "compute/codegen/source.h"
#include "compute/opencl/opencl.h"
#include "launch.h"

struct program {
    const struct opencl *cl;
    const struct model *model;
    struct rewritten kernel;
    cl_program handle;
    uint64_t hash; /* of its text */
    const char *log;
    struct opencl_buffer tables;
    struct opencl_buffer
        rows; /* of numbers: one for each step of the frame, or one for all without control */
    struct opencl_buffer findings;
    struct opencl_kernel *once_kernels; /* for each stage that has no cells */
    double *numbers; /* the job's, as of the state's step; then the values of MONITOR before the latest */
    int64_t rounds[2];
    VEC(double) scalars; /* with control, before each step of the prepared frame and after its last */
    bool row_is_current;
};

/* How a kernel is first rewritten for this device. */
struct rewrite_options program_options(const struct opencl *cl, const struct plan *plan);
/* For the compiler. */
const char *program_flags(const struct opencl *cl, const struct job *job);
/* Builds it and tests the device. The program starts zeroed; free it even if this fails. */
bool program_build(struct program *program, const struct opencl *cl, const struct model *model,
                   const struct driver_source *driver, struct pool *pool, struct fault *fault);
/* The same kernel within other sources of the driver's. The caller releases it. */
cl_program program_build_another(const struct program *program, const struct driver_source *driver,
                                 struct fault *fault);
void program_free(struct program *program);

void program_set_number(struct program *program, size_t index, double value);
/* Of the innermost loop, and of all together. */
void program_set_round(struct program *program, int64_t round, int64_t finished);
/* Runs a stage that has no cells, and keeps the scalars that it sets. */
bool program_run_once(struct program *program, int64_t stage, int64_t step, struct gn_findings *findings,
                      struct fault *fault);
/* Fills `rows` for so many steps, running STAGE(control); for 0 steps, the first row alone. */
bool program_prepare(struct program *program, int64_t step, int64_t steps, struct gn_findings *findings,
                     struct fault *fault);
/* So many steps of the prepared frame have become the state. */
void program_advance(struct program *program, int64_t steps);
/* Before a step that lies so far into the frame that was last prepared. */
const double *program_scalars(const struct program *program, int64_t steps_in);
/* The row of a step that lies so far into the prepared frame. */
int64_t program_row(const struct program *program, int64_t steps_in);

/* Refuses a device whose arithmetic gives other bits than everyone else's. */
bool program_test_answers(const struct program *program, struct fault *fault);
