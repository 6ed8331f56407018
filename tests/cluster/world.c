#include "world.h"

#include "member/internal.h"
#include "run/root/coordinator.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define TEST_GAP_US (10 * MILLISECOND)

struct world *world_create(uint64_t seed, size_t count)
{
    struct world *world = mem_zeroed(1, sizeof *world);
    *world = (struct world){.random = {seed},
                            .fanout = 8,
                            .timeout_us = 10 * SECOND,
                            .network = {world, .latency_us = 100, .bytes_per_us = 125},
                            .machines = mem_zeroed(count, sizeof *world->machines),
                            count,
                            .client = {{"client", "10.1.0.1:1"}, world, .poll_gap_us = 100 * MILLISECOND}};
    for (size_t i = 0; i < count; i++) {
        struct machine *machine = &world->machines[i];
        *machine =
            (struct machine){.world = world,
                             "lab",
                             i ? world->machines[0].host.address : NULL,
                             .disk = {machine, 1024 * GIB, .latency_us = MILLISECOND, .bytes_per_us = 200}};
        snprintf(machine->host.name, sizeof machine->host.name, "m%zu", i);
        snprintf(machine->host.address, sizeof machine->host.address, "10.0.%zu.%zu:7470", i / 250, i % 250);
        network_add(&world->network, &machine->host);
    }
    return world;
}

void world_free(struct world *world)
{
    network_free(&world->network);
    for (size_t i = 0; i < world->count; i++)
        machine_free(&world->machines[i]);
    client_free(&world->client);
    audit_free(&world->audit);
    workload_free(&world->workload);
    agenda_free(&world->agenda);
    free(world->machines);
    free(world);
}

bool world_run(struct world *world, int64_t most_us, world_test *test)
{
    int64_t limit = world->agenda.now + most_us;
    while (!*world->violation) {
        if (test && test(world))
            return true;
        if (world->agenda.now >= limit)
            break;
        int64_t pause_at = test ? min64(limit, world->agenda.now + TEST_GAP_US) : limit;
        while (!*world->violation && agenda_step(&world->agenda, pause_at))
            continue;
    }
    return false;
}

struct machine *world_root(const struct world *world)
{
    struct machine *root = NULL;
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        if (audit_is_root(machine) && (!root || audit_chart(machine)->count > audit_chart(root)->count))
            root = machine;
    return root;
}

bool world_is_one_tree(const struct world *world)
{
    const struct machine *root = world_root(world);
    const struct chart *whole = root ? audit_chart(root) : NULL;
    size_t running = 0;
    for (size_t i = 0; whole && i < world->count; i++) {
        const struct machine *machine = &world->machines[i];
        const struct chart *chart = audit_chart(machine);
        if (machine->member && (!chart || machine->is_leaving || chart->epoch != whole->epoch ||
                                !chart_find(whole, machine->member->tree.id)))
            return false;
        running += machine->member != NULL;
    }
    return whole && whole->count == running;
}

bool world_is_finished(const struct world *world)
{
    return world->client.is_finished && world_is_one_tree(world);
}

double world_steps_redone(const struct world *world)
{
    return world->audit.updates / (double)world->workload.plan->cells - (double)world->workload.last_step;
}

static void describe_devices(const struct member *member)
{
    for (size_t i = 0; i < member->run.devices_count; i++) {
        const struct stepper *stepper = &member->run.steppers[i];
        const struct script *script = &stepper->script;
        const struct task *task = script->next < script->tasks.count ? &script->tasks.at[script->next] : NULL;
        printf("      device: %s, blocks %" PRId64 " to %" PRId64 ", leg %" PRId64 ", step %" PRId64
               ", next task %d, %zu begun, fault %" PRId64 "\n",
               stepper->gauge.ready ? "ready" : "not ready", script->blocks.begin, script->blocks.end,
               script->next_leg - 1, script->step, task ? (int)task->kind : -1, stepper->begun.count,
               stepper->gauge.fault);
    }
}

static void describe_root(const struct root *root)
{
    const struct coordinator *coordinator = root->coordinators.count ? root->coordinators.at[0] : NULL;
    if (coordinator)
        printf("      attempt %" PRIx64 ": %" PRId64 " legs done and %zu not, granted to %" PRId64
               ", saving %" PRId64 ", outputs reach %" PRId64 ", journal written to %" PRId64 "\n",
               coordinator->attempt, coordinator->legs_done, coordinator->legs.count, coordinator->granted,
               coordinator->checkpoints.saving, coordinator->checkpoints.reach,
               coordinator->journal.written_to);
    vec_each (stock, &root->catalog.all) {
        printf("      series %" PRIx64 " at %" PRId64 ":", (*stock)->object.series, (*stock)->object.step);
        vec_each (holder, &(*stock)->holders)
            vec_each (range, &holder->ranges)
                printf(" %" PRId64 "-%" PRId64 "@%s", range->begin, range->end,
                       chart_find(root->tree->chart, holder->node)->name);
        printf("\n");
    }
}

void world_describe(const struct world *world)
{
    for (const struct machine *machine = world->machines; machine < world->machines + world->count;
         machine++) {
        const struct chart *chart = audit_chart(machine);
        const struct record *record = audit_record(machine);
        printf("%-5s %s", machine->host.name,
               !machine->member      ? "down"
               : machine->is_leaving ? "leaving"
                                     : "up");
        if (chart)
            printf(", in %s's tree of %zu, term %" PRId64 ", version %" PRId64, chart->nodes[0].name,
                   chart->count, chart->graph->term, chart->graph->version);
        if (record)
            printf("; job %s at %" PRId64 ", checkpoint %" PRId64 ", fetched to %" PRId64 " %s",
                   job_state_name(record->state), record->step, record->checkpoint_step, record->fetched_to,
                   record->reason);
        printf("\n");
        if (machine->member && machine->member->run.saver.chunks.count)
            printf("      saving %zu chunks\n", machine->member->run.saver.chunks.count);
        if (machine->member)
            describe_devices(machine->member);
        if (audit_is_root(machine))
            describe_root(machine->member->run.root);
    }
    const struct client *client = &world->client;
    printf("client: at %s, wants series %" PRIx64 " of step %" PRId64 " from %" PRId64 "\n", client->root,
           client->object.series, client->object.step, client->missing.begin);
}

void world_fail(struct world *world, const char *format, ...)
{
    if (*world->violation)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->violation, sizeof world->violation, format, arguments);
    va_end(arguments);
}

void world_trace(const struct world *world, const char *who, const char *format, ...)
{
    if (!world->detail)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%11.6f %-6s ", (double)world->agenda.now / SECOND, who);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
}

bool world_chance(struct world *world, double chance)
{
    return random_unit(&world->random) < chance;
}

int64_t world_between(struct world *world, int64_t low, int64_t high)
{
    return low + random_below(&world->random, high - low + 1);
}

int64_t world_spread(struct world *world, int64_t low, int64_t high)
{
    double ratio = (double)(high + 1) / (double)low;
    return clamp64((int64_t)((double)low * pow(ratio, random_unit(&world->random))), low, high);
}
