/* Which job each node serves. The queue says which it should; the graph follows once the old job has
 * taken its blocks away. */
#include "root/flow/flows.h"
#include "root/simulation/coordinator.h"

void allocations_follow_tree(struct root *root)
{
    const struct graph *graph = root->tree->graph;
    struct allocation *allocations = mem_zeroed(graph->count, sizeof *allocations);
    for (size_t i = 0; i < graph->count; i++)
        allocations[i] = (struct allocation){.node = graph->nodes[i].id,
                                             .wanted = graph->nodes[i].job_key,
                                             .serving = graph->nodes[i].job_key};
    for (size_t i = 0; i < root->allocations_count; i++) {
        const struct node *node = graph_find(graph, root->allocations[i].node);
        if (node)
            allocations[graph_index(graph, node)] = root->allocations[i];
    }
    free(root->allocations);
    root->allocations = allocations;
    root->allocations_count = graph->count;
}

static struct allocation *find(const struct root *root, uint64_t id)
{
    const struct node *node = graph_find(root->tree->graph, id);
    return node ? &root->allocations[graph_index(root->tree->graph, node)] : NULL;
}

void root_allocate(struct root *root, uint64_t node, uint64_t job_key)
{
    struct allocation *allocation = find(root, node);
    if (allocation)
        allocation->wanted = job_key;
}

uint64_t root_allocated(const struct root *root, uint64_t node)
{
    const struct allocation *allocation = find(root, node);
    return allocation ? allocation->wanted : 0;
}

bool root_serves(const struct root *root, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(root, node);
    return allocation && allocation->wanted == job_key && allocation->serving == job_key &&
           graph_find(root->tree->graph, node)->job_key == job_key;
}

bool root_has_nodes_for(const struct root *root, uint64_t job_key)
{
    for (size_t i = 0; i < root->allocations_count; i++)
        if (root->allocations[i].wanted == job_key)
            return true;
    return false;
}

/* A command cannot be handed over, so it runs to its end first. */
static bool awaits_commands(const struct root *root, const struct allocation *allocation)
{
    return allocation->wanted != allocation->serving && allocation->serving &&
           flows_cores_held(root->flows, allocation->node, allocation->serving);
}

bool root_awaits_commands(const struct root *root, uint64_t job_key)
{
    for (size_t i = 0; i < root->allocations_count; i++)
        if (root->allocations[i].wanted == job_key && awaits_commands(root, &root->allocations[i]))
            return true;
    return false;
}

bool root_job_needs(const struct root *root, uint64_t node)
{
    vec_each (coordinator, &root->coordinators)
        if (coordinator_needs(*coordinator, node))
            return true;
    return false;
}

void allocations_advance(struct root *root)
{
    for (size_t i = 0; i < root->allocations_count; i++) {
        struct allocation *allocation = &root->allocations[i];
        if (allocation->wanted == allocation->serving)
            continue;
        const struct coordinator *old = root_coordinator(root, allocation->serving);
        if ((old && coordinator_has_subdomain(old, allocation->node)) || awaits_commands(root, allocation))
            continue;
        allocation->serving = allocation->wanted;
        tree_set_job(root->tree, allocation->node, allocation->wanted);
    }
}
