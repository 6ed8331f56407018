#include "job/outputs.h"

struct outputs outputs_list(const struct job *job, struct pool *pool)
{
    struct output *at = pool_alloc(pool, job->views_count + job->probes_count + 1, sizeof *at);
    size_t count = 0;
    for (size_t v = 0; v < job->views_count; v++)
        at[count++] = (struct output){.kind = OUTPUT_VIEW,
                                      .index = v,
                                      .id = codec_hash(&job_view_codec, &job->views[v]),
                                      .every = job->views[v].every};
    for (size_t p = 0; p < job->probes_count; p++)
        at[count++] = (struct output){.kind = OUTPUT_PROBE,
                                      .index = p,
                                      .id = codec_hash(&job_probe_codec, &job->probes[p]),
                                      .every = job->probes[p].every};
    struct job_monitor rows = {.every = job->monitor.every,
                               .values = job->monitor.values,
                               .values_count = job->monitor.values_count};
    if (rows.every)
        at[count++] = (struct output){
            .kind = OUTPUT_MONITOR, .id = codec_hash(&job_monitor_codec, &rows), .every = rows.every};
    return (struct outputs){.at = at, .count = count};
}

bool outputs_have(struct outputs outputs, uint64_t id)
{
    vec_each (output, &outputs)
        if (output->id == id)
            return true;
    return false;
}

bool outputs_equal(struct outputs a, struct outputs b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = a.at[i].id == b.at[i].id;
    return equal;
}

bool job_until_is_passed(const struct job_monitor *monitor, double value)
{
    return monitor->until_above ? value > monitor->until_limit : value < monitor->until_limit;
}

bool job_until_is_met(const struct job_monitor *monitor, int64_t step, const double *values,
                      const double *scalars)
{
    size_t column = (size_t)monitor->until_column;
    return monitor->has_until && step > 0 &&
           job_until_is_passed(monitor, column < monitor->values_count
                                            ? values[column]
                                            : scalars[column - monitor->values_count]);
}

static bool tests_same_number(const struct job_monitor *a, const struct job_monitor *b)
{
    int64_t scalar_a = a->until_column - (int64_t)a->values_count;
    int64_t scalar_b = b->until_column - (int64_t)b->values_count;
    if (scalar_a >= 0 || scalar_b >= 0)
        return scalar_a == scalar_b;
    const struct job_value *of_a = &a->values[a->until_column], *of_b = &b->values[b->until_column];
    return of_a->op == of_b->op && !strcmp(of_a->name, of_b->name);
}

bool job_until_is_no_sooner(const struct job *job, const struct job *other)
{
    const struct job_monitor *ours = &job->monitor, *theirs = &other->monitor;
    if (!ours->has_until)
        return true;
    return theirs->has_until && ours->every % theirs->every == 0 && tests_same_number(ours, theirs) &&
           ours->until_above == theirs->until_above && !job_until_is_passed(ours, theirs->until_limit);
}
