#include "compute/opencl/survey.h"

#include "compute/opencl/program.h"
#include "kernel_texts.h"

#include <inttypes.h>

/* The caller frees the text. */
static char *write_definitions(const struct model *model, const char *counts)
{
    const struct footprint *footprint = model->footprint;
    char *text = NULL;
    size_t size;
    FILE *out = mem_stream(&text, &size);
    fprintf(out, "#define GN_SURVEY_ZERO %d\n#define GN_COMPONENT_COUNT %zu\n#define GN_FIELDS(GN_X)",
            SURVEY_ZERO, footprint->components_count);
    for (size_t f = 0; f < model->job->fields_count; f++)
        fprintf(out, " GN_X(%zu, %" PRId64 ")", f, model->job->fields[f].components);
    fputs("\n#define GN_COMPONENTS(GN_X)", out);
    for (size_t c = 0; c < footprint->components_count; c++)
        fprintf(out, " GN_X(%zu, %zu, %" PRId64 ")", c, footprint->components[c].field,
                footprint->components[c].index);
    fputs("\n#define GN_SURVEYS(GN_X)", out);
    for (int64_t s = 0; s < model->init; s++)
        if (!model->stages[s].is_once)
            fprintf(out, " GN_X(%" PRId64 ", %" PRId64 ")", s, s);
    if (model->stages[model->monitor].exists)
        fprintf(out, " GN_X(%" PRId64 ", %" PRId64 ")", model->monitor, model->init);
    fprintf(out, "\n#define GN_COUNTS(di, dj, dk) (%s)\n", counts);
    fclose(out);
    return text;
}

/* The engine's own maths functions are left out: to a survey, any function of its arguments will do. */
static cl_program build(const struct opencl *cl, const struct model *model, const char *counts,
                        struct pool *pool)
{
    struct rewritten kernel;
    struct rewrite_options options = {.fixes_params = program_options(cl, model->plan).fixes_params};
    if (!rewrite_kernel(model->job, options, pool, &kernel, &(struct error){0}))
        return NULL;
    char *definitions = write_definitions(model, counts);
    const struct driver_source parts = {.definitions = definitions,
                                        .terms = "",
                                        .place = kernel_survey_place,
                                        .helpers = "",
                                        .stage = kernel_survey_stage,
                                        .kernels = kernel_survey,
                                        .is_survey = true};
    char *source = source_write(model, &kernel, &parts);
    const char *log;
    cl_program program =
        opencl_build(cl, source, program_flags(cl, model->job), pool, &log, &(struct fault){0});
    free(source);
    free(definitions);
    return program;
}

static bool run(const struct opencl *cl, cl_program program, uint8_t *survey, int64_t bytes)
{
    struct fault ignored;
    struct opencl_buffer buffer = {0};
    struct opencl_kernel kernel = {0};
    cl_mem unknown = NULL;
    cl_int never = 0;
    const struct opencl_argument arguments[] = {
        OPENCL_ARGUMENT(buffer.memory), OPENCL_ARGUMENT(unknown), OPENCL_ARGUMENT(never), {NULL}};
    bool ok = opencl_reserve(cl, &buffer, bytes, &ignored) &&
              opencl_kernel(cl, program, "gn_survey", 1, &kernel, &ignored) &&
              opencl_launch(cl, &kernel, 1, arguments, &ignored) &&
              opencl_read(cl, buffer.memory, survey, bytes, &ignored);
    opencl_kernel_free(&kernel);
    opencl_release(&buffer);
    return ok;
}

/* `counts` is a condition on a read's offsets. */
static const struct footprint *survey_reads(const struct opencl *cl, const struct plan *plan,
                                            const char *counts, struct pool *pool)
{
    const struct footprint *declared = footprint_make(plan, (struct bytes){0}, pool);
    if (border_is_empty(declared->growth) && border_is_empty(footprint_depth(declared, 0)))
        return declared;
    struct pool scratch = {0};
    const struct plan *distinct = plan_make(declared->distinct, &scratch);
    cl_program program =
        build(cl, model_make(footprint_make(distinct, (struct bytes){0}, &scratch), false, &scratch), counts,
              &scratch);
    size_t size = footprint_survey_bytes(declared);
    uint8_t *survey = pool_alloc(&scratch, size, 1);
    const struct footprint *found =
        program && run(cl, program, survey, (int64_t)size)
            ? footprint_make(plan, (struct bytes){.data = survey, .size = size}, pool)
            : declared;
    if (program)
        clReleaseProgram(program);
    pool_free(&scratch);
    return found;
}

const struct footprint *survey_kernel(const struct opencl *cl, const struct plan *plan, struct pool *pool)
{
    return survey_reads(cl, plan, "true", pool);
}

const struct footprint *survey_aside(const struct opencl *cl, const struct plan *plan, int axis,
                                     struct pool *pool)
{
    return survey_reads(cl, plan, (const char *[]){"dj || dk", "di || dk", "di || dj"}[axis], pool);
}
