#include "cluster/demand.h"

#include "base/units.h"
#include "job/flow.h"

#include <math.h>

/* With fewer, a core spends more time on its halo than on its cells. */
enum { CELLS_PER_CORE = 1 << 18 };

static struct job_size simulation_size(const struct job *job)
{
    double cells = 1;
    for (size_t axis = 0; axis < COUNT_OF(job->shape); axis++)
        cells *= (double)max64(job->shape[axis], 1);
    struct job_size size = {.cores =
                                job->needs.cores ? job->needs.cores : (int64_t)ceil(cells / CELLS_PER_CORE)};
    for (const struct job_field *field = job->fields; field < job->fields + job->fields_count; field++)
        size.bytes += cells * (double)(field->components * type_bytes(field->type));
    return size;
}

/* A flow's simulations count as jobs of their own, once they have started. */
static struct job_size flow_size(const struct flow *flow)
{
    struct job_size size = {.cores = flow->needs.cores ? flow->needs.cores : INT64_MAX};
    for (size_t i = 0; i < flow->tasks_count; i++)
        if (flow_task_is_command(&flow->tasks[i]))
            size.task_cores = max64(size.task_cores, flow->tasks[i].cores);
    for (size_t i = 0; i < flow->files_count; i++)
        size.bytes += (double)flow->files[i].blob.size;
    return size;
}

bool demand_job_size(const void *spec, size_t spec_size, struct job_size *size, struct error *error)
{
    struct pool pool = {0};
    bool ok;
    if (flow_is_spec(spec, spec_size)) {
        const struct flow *flow = flow_decode(spec, spec_size, &pool, error);
        ok = flow;
        if (ok)
            *size = flow_size(flow);
    } else {
        const struct job *job = job_decode(spec, spec_size, &pool, error);
        ok = job;
        if (ok)
            *size = simulation_size(job);
    }
    pool_free(&pool);
    return ok;
}

/* A node that is idle while jobs wait is of no use to them, so only those at work count. */
static void subtract_own_nodes(const struct status *status, const struct map *pilots,
                               int64_t *simulation_cores, int64_t *command_cores)
{
    for (const struct node_status *node = status->nodes; node < status->nodes + status->nodes_count; node++) {
        if (strcmp(node->state, "working") != 0 || map_get(pilots, node->node.id))
            continue;
        *command_cores -= node->command_cores;
        for (size_t d = 0; node->cells && !node->node.seats_count && d < node->devices_count; d++)
            *simulation_cores -= node->devices[d].threads;
        for (size_t t = 0; node->node.seats_count && t < node->tenancies_count; t++)
            *simulation_cores -= node->tenancies[t].cells ? node->tenancies[t].cores : 0;
    }
}

struct demand demand_of(const struct status *status, const struct map *job_sizes, const struct map *pilots)
{
    struct demand demand = {.least_cores = 1};
    int64_t simulation_cores = 0, command_cores = 0;
    for (const struct job_status *job = status->jobs; job < status->jobs + status->jobs_count; job++) {
        const struct job_size *size = map_get(job_sizes, job->record.spec_hash);
        if (!size || !job_state_is_active(job->record.state))
            continue;
        if (job->record.is_flow)
            command_cores += min64(size->cores, job->cores_wanted);
        else
            simulation_cores += size->cores;
        demand.bytes += size->bytes;
        demand.least_cores = max64(demand.least_cores, size->task_cores);
        demand.nodes =
            max64(demand.nodes, job->record.min_nodes - (int64_t)(status->nodes_count - pilots->count));
        bool is_forecast = job->has_eta && job->eta_high_s < (double)(NEVER / SECOND / 2);
        demand.lasts_us = max64(demand.lasts_us, is_forecast ? (int64_t)(job->eta_high_s * SECOND) : NEVER);
    }
    subtract_own_nodes(status, pilots, &simulation_cores, &command_cores);
    demand.command_cores = max64(command_cores, 0);
    demand.cores = max64(simulation_cores, 0) + demand.command_cores;
    return demand;
}
