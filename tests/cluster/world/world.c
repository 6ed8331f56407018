#include "world/world.h"

#include "node/member/internal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define TEST_GAP_US (10 * MILLISECOND)

const char *const OWNERS[OWNERS_COUNT] = {"ada", "bob"};

struct world *world_create(uint64_t seed, size_t count, size_t clients_count, struct observer *observer)
{
    struct world *world = mem_zeroed(1, sizeof *world);
    *world = (struct world){.seed = seed,
                            .random = {seed},
                            .fanout = 8,
                            .timeout_us = 10 * SECOND,
                            .network = {.world = world, .latency_us = 100, .bytes_per_us = 125},
                            .machines = mem_zeroed(count, sizeof *world->machines),
                            .count = count,
                            .clients = mem_zeroed(clients_count, sizeof *world->clients),
                            .clients_count = clients_count,
                            .observer = observer};
    for (size_t i = 0; i < world->clients_count; i++) {
        world->clients[i] = (struct client){
            .world = world, .owner = OWNERS[0], .poll_gap_us = 100 * MILLISECOND, .wish = COMMAND_RESUME};
        snprintf(world->clients[i].host.name, sizeof world->clients[i].host.name, "user%zu", i);
    }
    for (size_t i = 0; i < count; i++) {
        struct machine *machine = &world->machines[i];
        *machine = (struct machine){.world = world,
                                    .zone = "lab",
                                    .seed = i ? world->machines[0].host.address : NULL,
                                    .disk = {.machine = machine,
                                             .limit_bytes = 1024 * GIB,
                                             .latency_us = MILLISECOND,
                                             .bytes_per_us = 200}};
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
    for (size_t i = 0; i < world->clients_count; i++)
        client_free(&world->clients[i]);
    for (size_t i = 0; i < world->flow_clients_count; i++)
        flow_client_free(&world->flow_clients[i]);
    flow_workloads_free(&world->flow_workloads);
    world->observer->free(world->observer);
    map_free(&world->checked_geometry);
    workloads_free(&world->workloads);
    agenda_free(&world->agenda);
    free(world->machines);
    free(world->clients);
    pool_free(&world->pool);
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
        if (machine_is_root(machine) && (!root || machine_graph(machine)->count > machine_graph(root)->count))
            root = machine;
    return root;
}

const char *world_any_address(struct world *world)
{
    const struct host *host;
    do
        host = &world->machines[world_between(world, 0, (int64_t)world->count - 1)].host;
    while (host->firewall);
    return host->address;
}

bool world_is_one_tree(const struct world *world)
{
    const struct machine *root = world_root(world);
    const struct graph *whole = root ? machine_graph(root) : NULL;
    size_t running = 0;
    for (size_t i = 0; whole && i < world->count; i++) {
        const struct machine *machine = &world->machines[i];
        const struct graph *graph = machine_graph(machine);
        if (machine->member && (!graph || machine->is_leaving || graph->epoch != whole->epoch ||
                                !graph_find(whole, machine->member->tree.peers.id)))
            return false;
        running += machine->member != NULL;
    }
    return whole && whole->count == running;
}

bool world_is_finished(const struct world *world)
{
    for (size_t i = 0; i < world->clients_count; i++)
        if (world->clients[i].workload && !world->clients[i].is_finished)
            return false;
    for (size_t i = 0; i < world->flow_clients_count; i++)
        if (!world->flow_clients[i].is_finished)
            return false;
    return world->agenda.now > world->users_rest_at && world_is_one_tree(world);
}

double world_steps_redone(const struct world *world)
{
    double steps = 0;
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (client->workload)
            steps += *client->workload->updates / (double)client->workload->plan->cells -
                     (double)(client->workload->last_step - client->workload->recipe.start_step);
    return steps;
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
