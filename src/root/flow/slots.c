#include "root/flow/slots.h"

#include "root/state/allocation.h"

static void add_arrivals(const struct task_table *table, const struct clusters *clusters, struct slots *slots)
{
    clusters_expect(clusters, table->ready_since, table->grid->out->now, &slots->arrivals);
    for (size_t i = slots->arrivals.count; i-- > 0;)
        if (graph_find_name(table->grid->peers->graph, slots->arrivals.at[i].node))
            vec_remove(&slots->arrivals, i);
}

bool slots_lacks_sandbox(const struct node_report *node_report, const struct job_record *record)
{
    return *node_report->sandbox_gap && (node_report->confines_all || record->is_from_user);
}

void slots_survey(const struct task_table *table, const struct clusters *clusters, struct slots *slots)
{
    const struct grid *grid = table->grid;
    const struct graph *graph = grid->peers->graph;
    uint64_t job_key = table->outcome_log->job_key;
    *slots = (struct slots){.at = mem_zeroed(graph->count, sizeof *slots->at), .count = graph->count};
    for (size_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        const struct node_report *node_report = grid_node_report(grid, node->id);
        struct slot *slot = &slots->at[i];
        slot->node = node;
        slot->is_present = node_report && !*node_report->away && !node_report->leaving && !node->leaving &&
                           !membership_suspects(grid->membership, node->id);
        slot->free_cores = slot->cores =
            slot->is_present && !slots_lacks_sandbox(node_report, table->entry->record)
                ? clamp64(node_report->command_cores, 0, FLOW_MAX_CORES)
                : 0;
        slot->is_ours =
            allocation_serves(grid, node->id, job_key) || (node_report && !node_report->devices_count);
    }
    vec_each (attempt, table->attempts) {
        const struct node *node = graph_find(graph, attempt->node);
        if (node) {
            slots->at[graph_index(graph, node)].free_cores -= attempt->mark.cores;
            slots->at[graph_index(graph, node)].simulations += !attempt->mark.cores;
        }
    }
    for (const struct slot *slot = slots->at; slot < slots->at + slots->count; slot++) {
        slots->free_cores += slot->is_ours ? max64(slot->free_cores, 0) : 0;
        slots->most_cores = max64(slots->most_cores, slot->cores);
    }
    add_arrivals(table, clusters, slots);
}

void slots_free(struct slots *slots)
{
    free(slots->at);
    vec_free(&slots->arrivals);
}
