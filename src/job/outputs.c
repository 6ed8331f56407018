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
    struct job_monitor rows = job_monitor_rows(job);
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

const char *job_column_name(const struct job *job, size_t column)
{
    size_t values = job->monitor.values_count;
    return column < values ? job->monitor.values[column].name : job_number_name(job, column - values);
}

struct job_monitor job_monitor_rows(const struct job *job)
{
    const struct job_monitor *monitor = &job->monitor;
    return (struct job_monitor){.every = monitor->every,
                                .values = monitor->values,
                                .values_count = monitor->values_count,
                                .shows_totals = monitor->shows_totals,
                                .arrays = monitor->arrays,
                                .arrays_count = monitor->arrays_count};
}

struct condition job_until(const struct job_monitor *monitor)
{
    return (struct condition){.number = monitor->until_column,
                              .is_above = monitor->until_above,
                              .may_equal = monitor->until_may_equal,
                              .other = monitor->until_other,
                              .limit = monitor->until_limit};
}

bool job_until_is_met(const struct job *job, int64_t step, const double *columns)
{
    return job->monitor.has_until && step > job->start.step &&
           condition_holds(job_until(&job->monitor), columns);
}

static bool is_same_column(const struct job_monitor *a, int64_t of_a, const struct job_monitor *b,
                           int64_t of_b)
{
    int64_t number_a = of_a - (int64_t)a->values_count, number_b = of_b - (int64_t)b->values_count;
    if (number_a >= 0 || number_b >= 0)
        return number_a == number_b;
    return a->values[of_a].op == b->values[of_b].op && !strcmp(a->values[of_a].name, b->values[of_b].name);
}

bool job_until_is_no_sooner(const struct job *job, const struct job *other)
{
    const struct job_monitor *ours = &job->monitor, *theirs = &other->monitor;
    struct condition a = job_until(ours), b = job_until(theirs);
    if (!ours->has_until)
        return true;
    if (!theirs->has_until || ours->every % theirs->every || a.is_above != b.is_above ||
        !a.other != !b.other || !is_same_column(ours, a.number, theirs, b.number) ||
        (a.other && !is_same_column(ours, a.other - 1, theirs, b.other - 1)))
        return false;
    if (a.limit == b.limit)
        return b.may_equal || !a.may_equal;
    return a.is_above == (a.limit > b.limit);
}
