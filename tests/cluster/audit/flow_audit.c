#include "audit/flow_audit.h"

#include <inttypes.h>

/* An order that the root sent before an edit has arrived by then. */
#define ORDER_DELAY_US SECOND

struct attempts {
    int64_t ends[VERDICT_STOPPED + 1]; /* by verdict */
};

void flow_audit_free(struct flow_audit *audit)
{
    pool_free(&audit->pool);
    map_free(&audit->attempts);
    vec_free(&audit->submissions);
}

static struct attempts *attempts_at(struct flow_audit *audit, uint64_t job_key,
                                    const struct computation *computation)
{
    uint64_t key = hash_pair(job_key, blob_hash(&computation->log));
    struct attempts *attempts = map_get(&audit->attempts, key);
    if (!attempts) {
        attempts = pool_alloc(&audit->pool, 1, sizeof *attempts);
        map_put(&audit->attempts, key, attempts);
    }
    return attempts;
}

void flow_audit_submission(struct flow_audit *audit, const struct flow_client *client)
{
    vec_push(&audit->submissions, client->workload);
}

static bool is_all_planned(const struct world *world)
{
    return !world->injected.any && !world->injected.absence;
}

/* The grid deletes what a finished version of a flow has no use for. */
static bool was_edited_away(const struct flow_audit *audit, const struct computation *computation)
{
    uint64_t identity = 0;
    vec_each (workload, &audit->submissions) {
        if (flow_workload_task(*workload, computation) >= 0)
            identity = (*workload)->identity;
        else if ((*workload)->identity == identity)
            return true;
    }
    return false;
}

static bool is_outdated(const struct world *world, const struct executor *executor)
{
    for (size_t i = 0; i < world->flow_clients_count; i++) {
        const struct flow_client *client = &world->flow_clients[i];
        if (client->session.job_key == executor->order->mark.job_key &&
            world->agenda.now > client->session.submitted_at + ORDER_DELAY_US)
            return flow_workload_task(client->workload, executor->computation) < 0;
    }
    return false;
}

void flow_audit_task_start(struct flow_audit *audit, const struct executor *executor)
{
    const struct machine *machine = executor->machine;
    struct world *world = machine->world;
    const char *node = machine->host.name, *task = executor->order->task.name;
    if (!executor->computation) {
        world_fail(world, "%s starts task %s with inputs that no version of its flow gives it", node, task);
        return;
    }
    if (executors_busy_cores(machine) > machine->command_cores)
        world_fail(world, "%s runs commands on %" PRId64 " cores, and has %" PRId64, node,
                   executors_busy_cores(machine), machine->command_cores);
    if (!is_all_planned(world))
        return;
    if (is_outdated(world, executor))
        world_fail(world, "%s starts task %s of an earlier version of its flow", node, task);
    if (attempts_at(audit, executor->order->mark.job_key, executor->computation)->ends[VERDICT_DONE] &&
        !was_edited_away(audit, executor->computation))
        world_fail(world, "all was planned, yet %s runs task %s, which was done", node, task);
}

void flow_audit_task_end(struct flow_audit *audit, const struct executor *executor)
{
    attempts_at(audit, executor->order->mark.job_key, executor->computation)
        ->ends[executor->outcome.verdict]++;
}

static bool has_right_outputs(const struct flow_workload *workload, const struct task_end *end)
{
    const struct flow_task *task = &workload->flow.tasks[end->task];
    bool is_right = end->outcome.outputs_count == task->outputs_count &&
                    blob_hash(&end->outcome.log) == blob_hash(&workload->computations[end->task]->log);
    for (size_t i = 0; is_right && i < task->outputs_count; i++)
        is_right = blob_hash(&end->outcome.outputs[i]) == blob_hash(&workload->contents[task->outputs[i]]);
    return is_right;
}

void flow_audit_delivery(struct flow_audit *audit, const struct flow_client *client,
                         const struct task_end *end)
{
    struct world *world = client->caller.world;
    const struct flow_task *task = &client->workload->flow.tasks[end->task];
    const struct attempts *attempts =
        attempts_at(audit, client->session.job_key, client->workload->computations[end->task]);
    int64_t verdict = end->outcome.verdict;
    if (verdict == VERDICT_STOPPED || !attempts->ends[verdict])
        world_fail(world, "task %s is said to have ended as no attempt with its present inputs did",
                   task->name);
    else if (verdict == VERDICT_DONE && !has_right_outputs(client->workload, end))
        world_fail(world, "the outputs of task %s are not those of the present flow", task->name);
    else if (verdict == VERDICT_FAILED && attempts->ends[verdict] <= task->retries)
        world_fail(world, "task %s is given up before its retries are spent", task->name);
    else if (verdict == VERDICT_STRANDED && is_all_planned(world))
        world_fail(world, "all was planned, yet task %s fails for lack of an input", task->name);
}

static bool has_its_inputs(const struct flow_client *client, const struct flow_task *task)
{
    for (size_t i = 0; i < task->inputs_count; i++) {
        int64_t maker = client->workload->flow.files[task->inputs[i]].maker;
        if (maker != FLOW_NO_MAKER && client->session.deliveries[maker] != DELIVERY_DONE)
            return false;
    }
    return true;
}

void flow_audit_end(const struct flow_client *client)
{
    struct world *world = client->caller.world;
    const struct flow *flow = &client->workload->flow;
    for (size_t t = 0; t < flow->tasks_count; t++) {
        enum delivery delivery = client->session.deliveries[t];
        if (client->session.record->state == JOB_DONE && !client->workload->can_succeed[t])
            world_fail(world, "a flow is done, though task %s cannot succeed", flow->tasks[t].name);
        if (delivery == DELIVERY_NONE && has_its_inputs(client, &flow->tasks[t]) && is_all_planned(world))
            world_fail(world, "a flow has ended without task %s, which could have run", flow->tasks[t].name);
    }
}
