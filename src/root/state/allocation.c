/* Which job each node serves. The queue says which it should; the graph follows once the old job has
 * taken its blocks away. */
#include "root/flow/flows.h"
#include "root/simulation/coordinator.h"

void allotments_follow_tree(struct root *root)
{
    const struct chart *chart = root->tree->chart;
    struct allotment *allotments = mem_zeroed(chart->count, sizeof *allotments);
    for (size_t i = 0; i < chart->count; i++)
        allotments[i] = (struct allotment){
            .node = chart->nodes[i].id, .wanted = chart->nodes[i].run, .serving = chart->nodes[i].run};
    for (size_t i = 0; i < root->allotments_count; i++) {
        const struct node *node = chart_find(chart, root->allotments[i].node);
        if (node)
            allotments[chart_index(chart, node)] = root->allotments[i];
    }
    free(root->allotments);
    root->allotments = allotments;
    root->allotments_count = chart->count;
}

static struct allotment *find(const struct root *root, uint64_t id)
{
    const struct node *node = chart_find(root->tree->chart, id);
    return node ? &root->allotments[chart_index(root->tree->chart, node)] : NULL;
}

void root_allot(struct root *root, uint64_t node, uint64_t run)
{
    struct allotment *allotment = find(root, node);
    if (allotment)
        allotment->wanted = run;
}

uint64_t root_allotted(const struct root *root, uint64_t node)
{
    const struct allotment *allotment = find(root, node);
    return allotment ? allotment->wanted : 0;
}

bool root_serves(const struct root *root, uint64_t node, uint64_t run)
{
    const struct allotment *allotment = find(root, node);
    return allotment && allotment->wanted == run && allotment->serving == run &&
           chart_find(root->tree->chart, node)->run == run;
}

bool root_has_nodes_for(const struct root *root, uint64_t run)
{
    for (size_t i = 0; i < root->allotments_count; i++)
        if (root->allotments[i].wanted == run)
            return true;
    return false;
}

/* A command cannot be handed over, so it runs to its end first. */
static bool awaits_commands(const struct root *root, const struct allotment *allotment)
{
    return allotment->wanted != allotment->serving && allotment->serving &&
           flows_cores_held(root->flows, allotment->node, allotment->serving);
}

bool root_awaits_commands(const struct root *root, uint64_t run)
{
    for (size_t i = 0; i < root->allotments_count; i++)
        if (root->allotments[i].wanted == run && awaits_commands(root, &root->allotments[i]))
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

void allotments_advance(struct root *root)
{
    for (size_t i = 0; i < root->allotments_count; i++) {
        struct allotment *allotment = &root->allotments[i];
        if (allotment->wanted == allotment->serving)
            continue;
        const struct coordinator *old = root_coordinator(root, allotment->serving);
        if ((old && coordinator_has_owner(old, allotment->node)) || awaits_commands(root, allotment))
            continue;
        allotment->serving = allotment->wanted;
        tree_set_run(root->tree, allotment->node, allotment->wanted);
    }
}
