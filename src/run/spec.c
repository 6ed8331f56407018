#include "run/spec.h"

#include "base/random.h"

static const struct plan *decode_plan(struct spec *spec, const struct buf *encoded, struct error *error)
{
    if (flow_is_spec(encoded->data, encoded->size)) {
        spec->flow = flow_decode(encoded->data, encoded->size, &spec->pool, error);
        bool ok = spec->flow && flow_link(spec->flow, &spec->pool, &spec->links, error);
        return ok ? plan_of_flow(spec->flow, &spec->pool) : NULL;
    }
    const struct job *job = job_decode(encoded->data, encoded->size, &spec->pool, error);
    return job ? plan_make(job, &spec->pool) : NULL;
}

struct spec *spec_decode(struct buf *encoded, struct error *error)
{
    if (!encoded) {
        error_format(error, EXIT_BAD_INPUT, "the job has no description");
        return NULL;
    }
    struct spec *spec = mem_zeroed(1, sizeof *spec);
    spec->references = 1;
    spec->plan = decode_plan(spec, encoded, error);
    if (!spec->plan) {
        spec_unref(spec);
        return NULL;
    }
    spec->encoded = buf_ref(encoded);
    spec->hash = hash_bytes(encoded->data, encoded->size);
    spec->job = spec->plan->job;
    return spec;
}

struct spec *spec_ref(struct spec *spec)
{
    if (spec)
        spec->references++;
    return spec;
}

void spec_unref(struct spec *spec)
{
    if (!spec || --spec->references)
        return;
    buf_unref(spec->encoded);
    pool_free(&spec->pool);
    free(spec);
}
