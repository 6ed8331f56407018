/* A job file that is accepted gives a spec that every node accepts too, as the same job. */
#include "fuzz.h"

#include "job/parse/file.h"
#include "job/plan.h"

static void check_flow(struct flow *flow)
{
    struct pool pool = {0};
    struct error error;
    for (size_t f = 0; f < flow->files_count; f++)
        flow->files[f].blob.size = 0; /* a client would add their content */
    struct buf *spec = codec_encode(&flow_codec, flow);
    const struct flow *decoded = flow_decode(spec->data, spec->size, &pool, &error);
    assert(decoded);
    buf_unref(spec);
    pool_free(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct error error = {0};
    struct job_file *file = job_file_read(input.path, NULL, 0, &error);
    close(input.fd);
    if (!file) {
        assert(error.code == EXIT_BAD_INPUT && *error.text);
        return 0;
    }
    if (file->flow) {
        check_flow(file->flow);
        job_file_free(file);
        return 0;
    }
    struct pool pool = {0};
    struct buf *spec = codec_encode(&job_codec, &file->job);
    const struct job *job = job_decode(spec->data, spec->size, &pool, &error);
    assert(job && job_identity(job) == job_identity(&file->job));
    const struct plan *plan = plan_make(job, &pool);
    assert(layout_cells(&plan->layout, (struct range){0, plan->layout.blocks}) == plan->cells);
    buf_unref(spec);
    pool_free(&pool);
    job_file_free(file);
    return 0;
}
