#include "root/state/allocation.h"

void allocation_follow_tree(struct grid *grid)
{
    const struct graph *graph = grid->peers->graph;
    struct allocation *old = grid->allocations.at;
    size_t old_count = grid->allocations.count;
    memset(&grid->allocations, 0, sizeof grid->allocations);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        vec_push(&grid->allocations,
                 (struct allocation){.node = node->id, .wanted = node->job_key, .serving = node->job_key});
    for (size_t i = 0; i < old_count; i++) {
        const struct node *node = graph_find(graph, old[i].node);
        if (node)
            grid->allocations.at[graph_index(graph, node)] = old[i];
    }
    free(old);
}

static struct allocation *find(const struct grid *grid, uint64_t id)
{
    const struct node *node = graph_find(grid->peers->graph, id);
    return node ? &grid->allocations.at[graph_index(grid->peers->graph, node)] : NULL;
}

void allocation_want(struct grid *grid, uint64_t node, uint64_t job_key)
{
    struct allocation *allocation = find(grid, node);
    if (allocation)
        allocation->wanted = job_key;
}

uint64_t allocation_wanted(const struct grid *grid, uint64_t node)
{
    const struct allocation *allocation = find(grid, node);
    return allocation ? allocation->wanted : 0;
}

bool allocation_serves(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(grid, node);
    return allocation && allocation->wanted == job_key && allocation->serving == job_key &&
           graph_find(grid->peers->graph, node)->job_key == job_key;
}

bool allocation_has_nodes_for(const struct grid *grid, uint64_t job_key)
{
    for (size_t i = 0; i < grid->allocations.count; i++)
        if (grid->allocations.at[i].wanted == job_key)
            return true;
    return false;
}

bool allocation_awaits_commands(const struct grid *grid, uint64_t job_key)
{
    for (size_t i = 0; i < grid->allocations.count; i++)
        if (grid->allocations.at[i].wanted == job_key && grid->allocations.at[i].awaits_commands)
            return true;
    return false;
}

void allocation_switch(struct grid *grid, struct allocation *allocation)
{
    allocation->serving = allocation->wanted;
    membership_set_job(grid->membership, allocation->node, allocation->wanted);
}
