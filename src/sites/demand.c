#include "sites/demand.h"

#include "base/units.h"
#include "job/flow.h"

#include <math.h>

/* With fewer, a core spends more time on its halo than on its cells. */
enum { CELLS_PER_CORE = 1 << 18 };

static struct appetite simulation_appetite(const struct job *job)
{
    double cells = 1;
    for (size_t axis = 0; axis < COUNT_OF(job->shape); axis++)
        cells *= (double)max64(job->shape[axis], 1);
    struct appetite appetite = {job->needs.cores ? job->needs.cores : (int64_t)ceil(cells / CELLS_PER_CORE)};
    for (const struct job_field *field = job->fields; field < job->fields + job->fields_count; field++)
        appetite.bytes += cells * (double)(field->components * type_bytes(field->type));
    return appetite;
}

/* Its widest stage: the most cores that the tasks at one depth need together. */
static struct appetite flow_appetite(const struct flow *flow, const struct flow_links *links,
                                     struct pool *pool)
{
    struct appetite appetite = {.task_cores = 1};
    int64_t *depths = pool_alloc(pool, flow->tasks_count, sizeof *depths);
    int64_t *widths = pool_alloc(pool, flow->tasks_count, sizeof *widths);
    for (size_t i = 0; i < flow->tasks_count; i++) {
        const struct flow_task *task = &flow->tasks[links->order[i]];
        int64_t *depth = &depths[links->order[i]];
        for (size_t n = 0; n < task->inputs_count; n++) {
            int64_t maker = flow->files[task->inputs[n]].maker;
            *depth = max64(*depth, maker == FLOW_NO_MAKER ? 0 : depths[maker] + 1);
        }
        widths[*depth] += max64(task->cores, 1);
        appetite.cores = max64(appetite.cores, widths[*depth]);
        if (flow_task_is_command(task))
            appetite.task_cores = max64(appetite.task_cores, task->cores);
    }
    for (size_t i = 0; i < flow->files_count; i++)
        appetite.bytes += (double)flow->files[i].blob.size;
    if (flow->needs.cores)
        appetite.cores = min64(appetite.cores, flow->needs.cores);
    return appetite;
}

bool demand_appetite(const void *spec, size_t size, struct appetite *appetite, struct error *error)
{
    struct pool pool = {0};
    bool ok;
    if (flow_is_spec(spec, size)) {
        const struct flow *flow = flow_decode(spec, size, &pool, error);
        struct flow_links links;
        ok = flow && flow_link(flow, &pool, &links, error);
        if (ok)
            *appetite = flow_appetite(flow, &links, &pool);
    } else {
        const struct job *job = job_decode(spec, size, &pool, error);
        ok = job;
        if (ok)
            *appetite = simulation_appetite(job);
    }
    pool_free(&pool);
    return ok;
}

/* A node that is idle while jobs wait is of no use to them, so only those at work count. */
static int64_t own_cores(const struct status *status, const struct map *pilots)
{
    int64_t cores = 0;
    for (size_t i = 0; i < status->nodes_count; i++) {
        const struct node_status *node = &status->nodes[i];
        if (strcmp(node->state, "working") != 0 || map_get(pilots, node->node.id))
            continue;
        for (size_t d = 0; d < node->devices_count; d++)
            cores += node->devices[d].threads;
    }
    return cores;
}

struct demand demand_of(const struct status *status, const struct map *appetites, const struct map *pilots)
{
    struct demand demand = {.least_cores = 1};
    for (size_t i = 0; i < status->jobs_count; i++) {
        const struct job_status *job = &status->jobs[i];
        const struct appetite *appetite = map_get(appetites, job->record.spec_hash);
        if (!appetite || !job_state_is_active(job->record.state))
            continue;
        int64_t tasks_left = max64(job->record.steps - job->record.step, 1);
        demand.cores += appetite->task_cores ? min64(appetite->cores, tasks_left * appetite->task_cores)
                                             : appetite->cores;
        demand.bytes += appetite->bytes;
        demand.least_cores = max64(demand.least_cores, appetite->task_cores);
        demand.nodes =
            max64(demand.nodes, job->record.min_nodes - (int64_t)(status->nodes_count - pilots->count));
        bool is_forecast = job->has_eta && job->eta_high_s < (double)(NEVER / SECOND / 2);
        demand.lasts_us = max64(demand.lasts_us, is_forecast ? (int64_t)(job->eta_high_s * SECOND) : NEVER);
    }
    demand.cores = max64(demand.cores - own_cores(status, pilots), 0);
    return demand;
}
