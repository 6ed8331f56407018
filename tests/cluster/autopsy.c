#include "autopsy.h"

#include "node/member/internal.h"
#include "root/simulation/coordinator.h"

#include <inttypes.h>
#include <stdio.h>

static void print_device(const struct stepper *stepper)
{
    const struct script *script = &stepper->script;
    const struct task *task = script->next < script->tasks.count ? &script->tasks.at[script->next] : NULL;
    if (!task && !stepper->begun.count && !stepper->gauge.fault)
        return;
    printf("      device: blocks %" PRId64 " to %" PRId64 ", leg %" PRId64 ", step %" PRId64
           ", next task %d, %zu begun, fault %" PRId64 "\n",
           script->blocks.begin, script->blocks.end, script->next_leg - 1, script->step,
           task ? (int)task->kind : -1, stepper->begun.count, stepper->gauge.fault);
}

static void print_coordinator(const struct coordinator *coordinator)
{
    printf("      leads job %" PRId64 ": %" PRId64 " legs done and %zu not, granted to %" PRId64
           ", saving %" PRId64 ", outputs reach %" PRId64 ", journal written to %" PRId64 "\n",
           coordinator->entry->record->id, coordinator->legs_done, coordinator->legs.count,
           coordinator->granted, coordinator->checkpoints.saving, coordinator->checkpoints.reach,
           coordinator->journal.written_to);
}

static void print_stock(const struct stock *stock, const struct chart *chart)
{
    printf("      run %" PRIx64 ", series %" PRIx64 ", step %" PRId64 ":", stock->object.run,
           stock->object.series, stock->object.step);
    vec_each (holder, &stock->holders)
        vec_each (range, &holder->ranges)
            printf(" %" PRId64 "-%" PRId64 "@%s", range->begin, range->end,
                   chart_find(chart, holder->node)->name);
    printf("\n");
}

static void print_root(const struct root *root)
{
    vec_each (entry, &root->jobs->all) {
        const struct record *record = (*entry)->record;
        printf("      job %" PRId64 ", run %" PRIx64 ": %s at %" PRId64 ", checkpoint %" PRId64
               ", fetched to %" PRId64 " %s%s\n",
               record->id, record->run, job_state_name(record->state), record->step, record->checkpoint_step,
               record->fetched_to, (*entry)->spec ? "" : "without a spec ", record->reason);
    }
    vec_each (coordinator, &root->coordinators)
        print_coordinator(*coordinator);
    vec_each (stock, &root->catalog.all)
        print_stock(*stock, root->tree->chart);
}

static void print_machine(const struct machine *machine)
{
    const struct chart *chart = audit_chart(machine);
    const struct run *run = &machine->member->run;
    printf("%-5s %s", machine->host.name, machine->is_leaving ? "leaving" : "up");
    if (chart)
        printf(", in %s's tree of %zu, term %" PRId64 ", version %" PRId64, chart->nodes[0].name,
               chart->count, chart->graph->term, chart->graph->version);
    printf(", saving %zu chunks\n", run->saver.chunks.count);
    for (size_t i = 0; i < run->devices_count; i++)
        print_device(&run->steppers[i]);
    if (run->root)
        print_root(run->root);
}

void autopsy_print(const struct world *world)
{
    for (size_t i = 0; i < world->count; i++)
        if (world->machines[i].member)
            print_machine(&world->machines[i]);
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (client->root && !client->is_finished)
            printf("%s has %ssubmitted at %s, and wants series %" PRIx64 " of step %" PRId64 " from %" PRId64
                   "\n",
                   client->host.name, client->is_submitted ? "" : "not ", client->root, client->object.series,
                   client->object.step, client->missing.begin);
}
