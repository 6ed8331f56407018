#include "commands/dump.h"

#include "node/member/internal.h"
#include "root/root.h"

#include <inttypes.h>
#include <stdio.h>

static void print_device(const struct stepper *stepper)
{
    const struct script *script = &stepper->script;
    const struct operation *operation =
        script->next < script->operations.count ? &script->operations.at[script->next] : NULL;
    if (!operation && !stepper->begun.count && !stepper->device_report.fault)
        return;
    printf("      device: blocks %" PRId64 " to %" PRId64 ", window %" PRId64 ", step %" PRId64
           ", next operation %d, %zu begun, fault %" PRId64 "\n",
           script->blocks.begin, script->blocks.end, script->next_window - 1, script->step,
           operation ? (int)operation->kind : -1, stepper->begun.count, stepper->device_report.fault);
}

static void print_attempt(const struct attempt *attempt)
{
    printf("      leads job %" PRId64 ": %" PRId64 " windows done and %zu not, granted to %" PRId64
           ", saving %" PRId64 ", journal written to %" PRId64 "\n",
           attempt->entry->record->id, attempt->windows_done, attempt->windows.count, attempt->granted,
           attempt->entry->activity.saving_step, attempt->journal.written_to);
}

static void print_replicas(const struct replicas *replicas, const struct graph *graph)
{
    printf("      run %" PRIx64 ", series %" PRIx64 ", step %" PRId64 ":", replicas->array.dataset,
           replicas->array.series, replicas->array.step);
    vec_each (holder, &replicas->holders)
        vec_each (range, &holder->ranges)
            printf(" %" PRId64 "-%" PRId64 "@%s", range->begin, range->end,
                   graph_find(graph, holder->node)->name);
    printf("\n");
}

static void print_root(const struct root *root)
{
    vec_each (entry, &root->grid.jobs->all) {
        const struct job_record *record = (*entry)->record;
        printf("      job %" PRId64 ", run %" PRIx64 ": %s at %" PRId64 ", checkpoint %" PRId64
               ", fetched to %" PRId64 " %s%s\n",
               record->id, record->job_key, job_state_name(record->state), record->step,
               record->checkpoint_step, record->fetched_to, (*entry)->spec ? "" : "without a spec ",
               record->reason);
    }
    vec_each (coordinator, &root->coordinators)
        print_attempt(coordinator_attempt(*coordinator));
    vec_each (replicas, &root->grid.catalog.all)
        print_replicas(*replicas, root->grid.peers->graph);
}

static void print_machine(const struct machine *machine)
{
    const struct graph *graph = machine_graph(machine);
    const struct runtime *runtime = &machine->member->runtime;
    printf("%-5s %s", machine->host.name, machine->is_leaving ? "leaving" : "up");
    if (graph)
        printf(", in %s's tree of %zu, term %" PRId64 ", version %" PRId64, graph->nodes[0].name,
               graph->count, graph->record->term, graph->record->version);
    printf(", saving %zu chunks\n", runtime->chunk_writer.chunks.count);
    vec_each (tenant, &runtime->tenants.all)
        for (size_t i = 0; i < runtime->tenants.devices_count; i++)
            print_device(&(*tenant)->steppers[i]);
    vec_each (executor, &machine->executors)
        if ((*executor)->order)
            printf("      executor: task %s\n", (*executor)->order->task.name);
    if (runtime->root)
        print_root(runtime->root);
}

static void print_flow_client(const struct flow_client *client)
{
    printf("%s asks %s for job key %" PRIx64 ", and lacks tasks", client->caller.host.name,
           client->caller.root, client->session.job_key);
    for (size_t t = 0; t < client->workload->flow.tasks_count; t++)
        if (client->workload->can_succeed[t] && client->session.deliveries[t] != DELIVERY_DONE)
            printf(" %zu", t);
    printf("\n");
}

void dump_world(const struct world *world)
{
    for (size_t i = 0; i < world->flow_clients_count; i++)
        if (world->flow_clients[i].workload && !world->flow_clients[i].is_finished)
            print_flow_client(&world->flow_clients[i]);
    for (size_t i = 0; i < world->count; i++)
        if (world->machines[i].member)
            print_machine(&world->machines[i]);
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (client->root && !client->is_finished)
            printf("%s has %ssubmitted at %s, and wants series %" PRIx64 " of step %" PRId64 " from %" PRId64
                   "\n",
                   client->host.name, client->is_submitted ? "" : "not ", client->root, client->array.series,
                   client->array.step, client->missing.begin);
}
