#include "archive/past_job.h"

#include "base/map.h"
#include "base/random.h"

#include <math.h>

static void add_node(struct past_job *job, struct map *listed, const char *name)
{
    if (map_get(listed, hash_text(name)))
        return;
    map_put(listed, hash_text(name), job);
    job->nodes[job->nodes_count++] = name;
}

struct past_job past_job_of(const struct job_record *record, struct pool *pool)
{
    bool has_ended = record->state > JOB_PAUSED;
    struct past_job job = {
        .job_key = record->job_key,
        .id = record->id,
        .intent = record->intent,
        .name = record->name,
        .owner = record->owner,
        .state = record->state,
        .reason = record->reason,
        .is_forgotten = record->state == JOB_FORGOTTEN,
        .submitted_ms = record->created,
        .started_ms = record->started_ms,
        .ended_ms = has_ended ? record->changed_ms : 0,
        .usage = record->usage,
        .usage_count = record->usage_count,
        .nodes = pool_alloc(pool, record->hosts_count + record->credits_count, sizeof *job.nodes),
        .rollbacks = record->rollbacks};
    struct map listed = {0};
    for (size_t i = 0; i < record->hosts_count; i++)
        add_node(&job, &listed, record->hosts[i]);
    for (size_t i = 0; i < record->credits_count; i++)
        add_node(&job, &listed, record->credits[i].name);
    map_free(&listed);
    return job;
}

bool past_job_matches(const struct past_job *job, const struct history_request *request)
{
    /* Older releases noted no end. */
    int64_t last_ms = job->state > JOB_PAUSED ? max64(job->ended_ms, job->submitted_ms) : INT64_MAX;
    return (!*request->owner || !strcmp(request->owner, job->owner)) && last_ms >= request->since_ms &&
           (!request->until_ms || job->submitted_ms < request->until_ms);
}

/* Spans may come from any peer, so the arithmetic is in doubles. */
static double length_ms(const struct usage_span *span)
{
    return fmax((double)span->until_ms - (double)span->from_ms, 1);
}

double past_job_core_seconds(const struct past_job *job, int64_t since_ms, int64_t until_ms)
{
    double core_ms = 0;
    for (const struct usage_span *span = job->usage; span < job->usage + job->usage_count; span++) {
        double from_ms = (double)span->from_ms;
        double inside_ms =
            fmin(from_ms + length_ms(span), (double)until_ms) - fmax(from_ms, (double)since_ms);
        core_ms += (double)span->core_ms * fmax(inside_ms, 0) / length_ms(span);
    }
    return round(core_ms) / 1000;
}

static struct usage_span join(const struct usage_span *a, const struct usage_span *b)
{
    return (struct usage_span){.from_ms = min64(a->from_ms, b->from_ms),
                               .until_ms = max64(a->until_ms, b->until_ms),
                               .core_ms = (int64_t)((uint64_t)a->core_ms + (uint64_t)b->core_ms)};
}

/* The most core-milliseconds that joining them moves across any one moment. */
static double cost_of_joining(const struct usage_span *a, const struct usage_span *b)
{
    struct usage_span both = join(a, b);
    double cores = (double)both.core_ms / length_ms(&both);
    return fmax(fabs((double)a->core_ms - cores * length_ms(a)),
                fabs((double)b->core_ms - cores * length_ms(b)));
}

size_t usage_add(struct usage_span *spans, size_t count, struct usage_span span)
{
    enum { HARMLESS_CORE_MS = 100 }; /* two clocks that are read in whole milliseconds differ a little */
    spans[count++] = span;
    if (count == 1)
        return count;
    size_t cheapest = 1;
    for (size_t i = 2; i < count; i++)
        if (cost_of_joining(&spans[i - 1], &spans[i]) <=
            cost_of_joining(&spans[cheapest - 1], &spans[cheapest]))
            cheapest = i;
    if (count <= USAGE_MOST_SPANS &&
        cost_of_joining(&spans[cheapest - 1], &spans[cheapest]) > HARMLESS_CORE_MS)
        return count;
    spans[cheapest - 1] = join(&spans[cheapest - 1], &spans[cheapest]);
    vec_cut(spans, &count, cheapest, 1, sizeof *spans);
    return count;
}
