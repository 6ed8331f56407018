#include "audit/flow_audit.h"

#include <inttypes.h>

/* An order that the root sent before an edit or a pause has arrived by then. */
#define ORDER_DELAY_US SECOND

struct attempts {
    int64_t ends[VERDICT_STOPPED + 1]; /* by verdict */
    int64_t upsets;                    /* when the first began; or -1 if the grid was not one tree then */
    bool has_begun;
    uint64_t chance;  /* in which the latest ended */
    int64_t failures; /* in that chance */
    bool is_hopeless;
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

/* NULL unless a client has known the job for long enough. */
static const struct flow_client *client_of(const struct world *world, uint64_t job_key)
{
    for (const struct flow_client *client = world->flow_clients;
         client < world->flow_clients + world->flow_clients_count; client++)
        if (client->session.job_key == job_key &&
            world->agenda.now > client->session.submitted_at + ORDER_DELAY_US)
            return client;
    return NULL;
}

static void audit_is_wanted(const struct executor *executor)
{
    struct world *world = executor->machine->world;
    const struct flow_client *client =
        is_all_planned(world) ? client_of(world, executor->order->mark.job_key) : NULL;
    const char *node = executor->machine->host.name, *task = executor->order->task.name;
    if (client && flow_workload_task(client->workload, executor->computation) < 0)
        world_fail(world, "%s starts task %s of an earlier version of its flow", node, task);
    if (client && client->session.stopped_since &&
        world->agenda.now > client->session.stopped_since + ORDER_DELAY_US)
        world_fail(world, "%s starts task %s of a flow that is paused or cancelled", node, task);
}

/* Each command of the user, and each new root, gives a task that fails another chance. 0 if it is in doubt.
 */
static uint64_t chance_of(const struct executor *executor)
{
    const struct world *world = executor->machine->world;
    const struct machine *root = is_all_planned(world) ? world_root(world) : NULL;
    const struct job_record *record = root ? machine_record(root, executor->order->mark.job_key) : NULL;
    return record ? hash_pair(machine_graph(root)->epoch, (uint64_t)record->intent) : 0;
}

/* A partition can keep the report of a file from the root for long, though nobody is dropped. */
static bool may_have_lost_results(const struct flow_audit *audit, const struct world *world,
                                  const struct attempts *attempts)
{
    const struct injected *injected = &world->injected;
    return !is_all_planned(world) && (attempts->upsets != audit->upsets || injected->damage ||
                                      injected->full_disk || injected->leaves || injected->partition);
}

static void audit_has_cause(struct flow_audit *audit, const struct executor *executor)
{
    struct world *world = executor->machine->world;
    const struct flow_client *client = client_of(world, executor->order->mark.job_key);
    struct attempts *attempts = attempts_at(audit, executor->order->mark.job_key, executor->computation);
    const char *node = executor->machine->host.name, *name = executor->order->task.name;
    int64_t task = client ? flow_workload_task(client->workload, executor->computation) : -1;
    if (!attempts->has_begun)
        attempts->upsets = world_is_one_tree(world) ? audit->upsets : -1;
    attempts->has_begun = true;
    if (attempts->ends[VERDICT_DONE] && !may_have_lost_results(audit, world, attempts) &&
        !was_edited_away(audit, executor->computation))
        world_fail(world, "%s runs task %s again, though nothing of it was lost", node, name);
    if (task >= 0 && attempts->chance && attempts->chance == chance_of(executor) &&
        (attempts->is_hopeless || attempts->failures > client->workload->flow.tasks[task].retries))
        world_fail(world, "%s runs task %s again, though its retries are spent", node, name);
}

void flow_audit_task_start(struct flow_audit *audit, const struct executor *executor)
{
    const struct machine *machine = executor->machine;
    const char *node = machine->host.name;
    if (executors_busy_cores(machine) > machine->command_cores)
        world_fail(machine->world, "%s runs commands on %" PRId64 " cores, and has %" PRId64, node,
                   executors_busy_cores(machine), machine->command_cores);
    if (machine->confines_all && !executor->order->is_confined)
        world_fail(machine->world, "%s does not confine task %s", node, executor->order->task.name);
    if (machine->sandbox_gap && executor->order->is_confined)
        world_fail(machine->world, "%s starts task %s with no sandbox", node, executor->order->task.name);
    if (!executor->computation) {
        world_fail(machine->world, "%s starts task %s with inputs that no version of its flow gives it", node,
                   executor->order->task.name);
        return;
    }
    audit_is_wanted(executor);
    audit_has_cause(audit, executor);
}

void flow_audit_task_end(struct flow_audit *audit, const struct executor *executor)
{
    struct attempts *attempts = attempts_at(audit, executor->order->mark.job_key, executor->computation);
    int64_t verdict = executor->outcome.verdict;
    bool is_same_chance = attempts->chance == chance_of(executor);
    attempts->ends[verdict]++;
    attempts->failures = (is_same_chance ? attempts->failures : 0) + (verdict == VERDICT_FAILED);
    attempts->is_hopeless = verdict == VERDICT_HOPELESS;
    attempts->chance = chance_of(executor);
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
