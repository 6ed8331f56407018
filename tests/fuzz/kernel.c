/* A kernel is refused with a cause, or becomes a program. Nothing is compiled. */
#include "fuzz.h"

#include "compute/codegen/explain.h"
#include "compute/codegen/source.h"
#include "job/parse/file.h"
#include "job/plan.h"

#define JOB                                                                                           \
    "{shape: [8, 8], steps: 1, radius: 2, boundary: clamp, params: {a: 1, n: {type: i32, value: 3}}," \
    " scalars: {t: 0}, fields: {u: {}, f: {components: 3, type: i32}}, kernel: %s}"

enum { SIZES_FOR_ONE_LOG = 16 }; /* explaining a log is slow */

static void write_program(const struct job *job, size_t size, struct pool *pool)
{
    struct rewrite_options options = {size & 1, size & 2, size & 4, size & 8};
    struct rewritten kernel;
    struct error error = {0};
    if (!rewrite_kernel(job, options, pool, &kernel, &error)) {
        assert(*error.text);
        return;
    }
    const struct footprint *footprint = footprint_make(plan_make(job, pool), (struct bytes){0}, pool);
    const struct model *model = model_make(footprint, false, pool);
    free(source_write(model, &kernel, &(struct driver_source){"", "", "", "", "", ""}));
    /* A compiler's log quotes the kernel, so it too may hold anything. */
    if (size % SIZES_FOR_ONE_LOG == 0)
        explain_log(model, job->source, false, pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pool pool = {0};
    struct error error = {0};
    struct fuzz_file kernel = fuzz_file_make(data, size);
    struct fuzz_file job = fuzz_file_of_text(pool_format(&pool, JOB, kernel.path));
    struct job_file *file = job_file_read(job.path, NULL, 0, &error);
    assert(file || (error.code == EXIT_BAD_INPUT && *error.text));
    if (file)
        write_program(&file->job, size, &pool);
    job_file_free(file);
    close(job.fd);
    close(kernel.fd);
    pool_free(&pool);
    return 0;
}
