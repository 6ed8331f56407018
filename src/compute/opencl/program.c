#include "compute/opencl/program.h"

#include "base/random.h"
#include "compute/codegen/constants.h"
#include "compute/codegen/explain.h"
#include "compute/codegen/tables.h"

enum { SLOT_BYTES = 8 };
/* A job of so many cell updates has all of its params compiled in. */
static const double UPDATES_WORTH_A_COMPILE = 1e11;

static bool refuse(const struct opencl *cl, const char *lack, const char *need, struct fault *fault)
{
    return fault_set(fault, FAULT_UNFIT,
                     "%s has no %s, which exact maths needs%s; it can run the job with math: fast", cl->name,
                     lack, need);
}

static bool check_fit(const struct program *program, struct pool *pool, struct fault *fault)
{
    const struct opencl *cl = program->cl;
    if (program->kernel.has_f64 && !cl->has_f64)
        return fault_set(fault, FAULT_UNFIT, "%s has no f64, which the job's types need", cl->name);
    if (!program->model->job->fast_math && !cl->has_denormals)
        return refuse(cl, "denormal floats", "", fault);
    return !program->kernel.inexact_call ||
           refuse(cl, "correctly rounded division",
                  pool_format(pool, " for %s", program->kernel.inexact_call), fault);
}

const char *program_flags(const struct opencl *cl, const struct job *job)
{
    return job->fast_math         ? "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero"
           : cl->rounds_correctly ? "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt"
                                  : "-cl-std=CL1.2";
}

/* A CPU runtime's own functions do not vectorise, so there the engine's are also the fast ones. */
struct rewrite_options program_options(const struct opencl *cl, const struct plan *plan)
{
    return (struct rewrite_options){.own_functions = !plan->job->fast_math || cl->is_cpu,
                                    .forbids_division = !plan->job->fast_math && !cl->rounds_correctly,
                                    .fixes_params = (double)plan->cells * (double)plan->job->steps >=
                                                    UPDATES_WORTH_A_COMPILE};
}

static bool compile(struct program *program, struct rewrite_options options,
                    const struct driver_source *driver, struct pool *pool, struct fault *fault)
{
    const struct model *model = program->model;
    struct error error;
    program->handle = NULL;
    if (!rewrite_kernel(model->job, options, pool, &program->kernel, &error))
        return fault_set(fault, FAULT_COMPILE, "the kernel does not compile:\n%s", error.text);
    program->kernel.has_f64 |= driver->has_f64_terms && model->most_reductions;
    if (!check_fit(program, pool, fault))
        return false;
    char *source = source_write(model, &program->kernel, driver);
    program->handle =
        opencl_build(program->cl, source, program_flags(program->cl, model->job), pool, &program->log, fault);
    program->log = pool_format(pool, "%s%s", program->kernel.warnings, program->log);
    program->hash = hash_text(source);
    free(source);
    if (!program->handle && options.forbids_division && strstr(program->log, REWRITE_DIVISION_MARK))
        return refuse(program->cl, "correctly rounded division", " where a kernel divides floats", fault);
    if (!program->handle && fault->kind == FAULT_COMPILE)
        return fault_set(fault, FAULT_COMPILE, "the kernel does not compile:\n%s",
                         explain_log(model, program->log, false, pool));
    return program->handle;
}

static int64_t count_scalar_stages(const struct program *program)
{
    const struct model *model = program->model;
    int64_t count = 0;
    for (int64_t s = 0; s < model->control; s++)
        count += s != model->init && !model->stages[s].is_once && model->stages[s].body == s &&
                 explain_is_scalar(&model->stages[s], program->log);
    return count;
}

/* Keeps the other program if more of its stages vectorise. */
static void retry_vectorising(struct program *program, struct rewrite_options options,
                              const struct driver_source *driver, struct pool *pool)
{
    struct program other = *program;
    if (!count_scalar_stages(program) || !compile(&other, options, driver, pool, &(struct fault){0}))
        return;
    bool helps = count_scalar_stages(&other) < count_scalar_stages(program);
    clReleaseProgram(helps ? program->handle : other.handle);
    if (helps)
        *program = other;
}

/* A param may be needed as a constant in more ways than the rewriter knows. Hidden comparisons also hide
 * constants from the optimiser, so they are kept only where they help. */
static bool compile_best(struct program *program, const struct driver_source *driver, struct pool *pool,
                         struct fault *fault)
{
    const char *source = program->model->job->source;
    struct rewrite_options options = program_options(program->cl, program->model->plan);
    bool ok = compile(program, options, driver, pool, fault);
    options.fixes_params = true;
    if (!ok && fault->kind == FAULT_COMPILE && program->kernel.has_free_params) {
        fault->kind = FAULT_NONE;
        ok = compile(program, options, driver, pool, fault);
    }
    if (ok && program->kernel.has_free_params)
        retry_vectorising(program, options, driver, pool);
    options.hides_comparisons = true;
    if (ok && (strstr(source, "==") || strstr(source, "!=")))
        retry_vectorising(program, options, driver, pool);
    return ok;
}

static bool load_tables(struct program *program, struct fault *fault)
{
    int64_t bytes;
    uint8_t *image = constants_make(program->model, &bytes);
    bool ok = opencl_reserve(program->cl, &program->tables, bytes, fault) &&
              opencl_write(program->cl, program->tables.memory, image, bytes, fault);
    free(image);
    return ok;
}

static bool launch_once(struct program *program, int64_t stage, int64_t step, int64_t steps,
                        struct fault *fault)
{
    const struct opencl_argument arguments[] = {OPENCL_ARGUMENT(program->rows.memory),
                                                OPENCL_ARGUMENT(program->tables.memory),
                                                OPENCL_ARGUMENT(program->findings.memory),
                                                OPENCL_ARGUMENT(step),
                                                OPENCL_ARGUMENT(steps),
                                                OPENCL_ARGUMENT(stage),
                                                {NULL}};
    return opencl_launch(program->cl, &program->once_kernels[program->model->stages[stage].body], 1,
                         arguments, fault);
}

static bool make_once_kernels(struct program *program, struct pool *pool, struct fault *fault)
{
    const struct model *model = program->model;
    program->once_kernels = pool_alloc(pool, (size_t)model->stage_count, sizeof *program->once_kernels);
    for (int64_t s = 0; s < model->stage_count; s++)
        if (model->stages[s].exists && model->stages[s].is_once && model->stages[s].body == s &&
            !(opencl_reserve(program->cl, &program->findings, sizeof(struct gn_findings), fault) &&
              opencl_kernel(program->cl, program->handle, pool_format(pool, "gn_once_%d", (int)s), 1,
                            &program->once_kernels[s], fault) &&
              launch_once(program, s, 0, 0, fault) && opencl_wait(program->cl, fault)))
            return false;
    return true;
}

static int64_t row_bytes(const struct program *program)
{
    return (int64_t)tables_row_slots(program->model->job) * SLOT_BYTES;
}

bool program_build(struct program *program, const struct opencl *cl, const struct model *model,
                   const struct driver_source *driver, struct pool *pool, struct fault *fault)
{
    const struct job *job = model->job;
    program->cl = cl;
    program->model = model;
    program->numbers = pool_alloc(pool, job_number_count(job) + job->monitor.values_count, sizeof(double));
    if (!compile_best(program, driver, pool, fault) || !load_tables(program, fault) ||
        !opencl_reserve(cl, &program->rows, 2 * row_bytes(program), fault) ||
        !make_once_kernels(program, pool, fault))
        return false;
    return job->fast_math || program_test_answers(program, fault);
}

cl_program program_build_another(const struct program *program, const struct driver_source *driver,
                                 struct fault *fault)
{
    struct pool pool = {0};
    const char *log;
    char *source = source_write(program->model, &program->kernel, driver);
    cl_program built = opencl_build(program->cl, source, program_flags(program->cl, program->model->job),
                                    &pool, &log, fault);
    free(source);
    pool_free(&pool);
    return built;
}

void program_free(struct program *program)
{
    vec_free(&program->scalars);
    for (int64_t s = 0; program->once_kernels && s < program->model->stage_count; s++)
        opencl_kernel_free(&program->once_kernels[s]);
    opencl_release(&program->tables);
    opencl_release(&program->rows);
    opencl_release(&program->findings);
    if (program->handle)
        clReleaseProgram(program->handle);
}

void program_set_number(struct program *program, size_t index, double value)
{
    program->numbers[index] = value;
    program->row_is_current = false;
}

void program_set_round(struct program *program, int64_t round, int64_t finished)
{
    program->row_is_current &= program->rounds[0] == round && program->rounds[1] == finished;
    program->rounds[0] = round;
    program->rounds[1] = finished;
}

static bool controls_ahead(const struct program *program)
{
    return program->model->job->has_control && !program->model->plan->legs.count;
}

static bool write_row(struct program *program, struct fault *fault)
{
    const struct job *job = program->model->job;
    uint8_t *row = mem_zeroed((size_t)row_bytes(program), 1);
    for (size_t n = 0; n < job_number_count(job); n++)
        type_store(job_number_type(job, n), program->numbers[n], row + n * SLOT_BYTES);
    memcpy(row + job_number_count(job) * SLOT_BYTES, program->rounds, sizeof program->rounds);
    program->row_is_current = opencl_write(program->cl, program->rows.memory, row, row_bytes(program), fault);
    free(row);
    return program->row_is_current;
}

/* Fills `scalars`. */
static bool run_through(struct program *program, int64_t stage, int64_t step, int64_t steps,
                        struct gn_findings *findings, struct fault *fault)
{
    const struct job *job = program->model->job;
    const struct opencl *cl = program->cl;
    int64_t bytes = (steps + 1) * row_bytes(program);
    uint8_t *rows = mem_zeroed((size_t)bytes, 1);
    bool ok = opencl_reserve(cl, &program->rows, bytes, fault) && write_row(program, fault) &&
              launch_once(program, stage, step, steps, fault) &&
              opencl_read(cl, program->rows.memory, rows, bytes, fault) &&
              opencl_read(cl, program->findings.memory, findings, sizeof *findings, fault);
    program->scalars.count = 0;
    for (const uint8_t *row = rows; row < rows + bytes; row += row_bytes(program))
        for (size_t n = 0; n < job->scalars_count; n++)
            vec_push(&program->scalars, type_load(job->scalars[n].type, row + n * SLOT_BYTES));
    free(rows);
    return ok;
}

static void keep_scalars(struct program *program, int64_t steps)
{
    for (size_t n = 0; n < program->model->job->scalars_count; n++)
        program_set_number(program, n, program_scalars(program, steps)[n]);
}

bool program_run_once(struct program *program, int64_t stage, int64_t step, struct gn_findings *findings,
                      struct fault *fault)
{
    bool ok = run_through(program, stage, step, 1, findings, fault);
    keep_scalars(program, 1);
    program->scalars.count = 0;
    return ok;
}

bool program_prepare(struct program *program, int64_t step, int64_t steps, struct gn_findings *findings,
                     struct fault *fault)
{
    const struct job *job = program->model->job;
    *findings = (struct gn_findings){0};
    if (controls_ahead(program) && steps)
        return run_through(program, program->model->control, step, steps, findings, fault);
    return program->row_is_current || !(job_number_count(job) || job->loops_count) ||
           write_row(program, fault);
}

void program_advance(struct program *program, int64_t steps)
{
    if (controls_ahead(program))
        keep_scalars(program, steps);
}

const double *program_scalars(const struct program *program, int64_t steps_in)
{
    return program->scalars.count
               ? program->scalars.at + (size_t)steps_in * program->model->job->scalars_count
               : program->numbers;
}

int64_t program_row(const struct program *program, int64_t steps_in)
{
    return controls_ahead(program) ? steps_in : 0;
}
