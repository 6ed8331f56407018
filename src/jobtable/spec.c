#include "jobtable/spec.h"

#include "base/random.h"

struct spec *spec_decode(struct buf *encoded, struct error *error)
{
    if (!encoded) {
        error_format(error, EXIT_BAD_INPUT, "the job has no description");
        return NULL;
    }
    struct spec *spec = mem_zeroed(1, sizeof *spec);
    spec->references = 1;
    spec->plan = plan_decode(encoded, &spec->pool, &spec->flow, error);
    if (!spec->plan || (spec->flow && !flow_link(spec->flow, &spec->pool, &spec->links, error))) {
        spec_unref(spec);
        return NULL;
    }
    spec->encoded = buf_ref(encoded);
    spec->hash = hash_bytes(encoded->data, encoded->size);
    spec->job = spec->plan->job;
    spec->outputs = outputs_list(spec->job, &spec->pool);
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
