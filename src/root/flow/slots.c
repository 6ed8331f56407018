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

/* Another flow's commands hold a part of its own seat, if it has one. */
static void count_attempt(const struct grid *grid, uint64_t job_key, const struct task_attempt *attempt,
                          struct slots *slots)
{
    const struct node *node = graph_find(grid->peers->graph, attempt->node);
    if (!node)
        return;
    struct slot *slot = &slots->at[graph_index(grid->peers->graph, node)];
    slot->simulations += !attempt->mark.cores;
    slot->unused_cores -= attempt->mark.cores;
    if (attempt->mark.job_key != job_key && node_seat(node, attempt->mark.job_key).job_key &&
        grid_node_report(grid, node->id) && grid_node_report(grid, node->id)->devices_count)
        return;
    slot->free.cores -= attempt->mark.cores;
    slot->free.memory -= attempt->mark.memory;
    slot->free.gpus &= ~attempt->mark.gpus;
}

void slots_survey(const struct task_table *table, const struct clusters *clusters, struct slots *slots)
{
    const struct grid *grid = table->grid;
    const struct graph *graph = grid->peers->graph;
    uint64_t job_key = table->outcome_log->job_key;
    const char *zone = table->flow->needs.zone;
    *slots = (struct slots){.at = mem_zeroed(graph->count, sizeof *slots->at), .count = graph->count};
    for (size_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        const struct node_report *node_report = grid_node_report(grid, node->id);
        struct slot *slot = &slots->at[i];
        slot->node = node;
        slot->is_present = node_report && !*node_report->away && !node_report->leaving && !node->leaving &&
                           !membership_suspects(grid->membership, node->id);
        slot->lacks_sandbox = slot->is_present && slots_lacks_sandbox(node_report, table->entry->record);
        if (!slot->is_present || slot->lacks_sandbox || (*zone && strcmp(zone, node->zone) != 0))
            continue;
        slot->whole = seat_command_room((struct seat){.is_whole = true}, node_report);
        slot->whole.cores = min64(slot->whole.cores, FLOW_MAX_CORES);
        slot->unused_cores = slot->whole.cores;
        slot->free = slot->own =
            node_report->devices_count
                ? seat_command_room(allocation_kept(grid, node->id, job_key), node_report)
                : slot->whole;
    }
    vec_each (attempt, table->attempts)
        count_attempt(grid, job_key, attempt, slots);
    for (struct slot *slot = slots->at; slot < slots->at + slots->count; slot++) {
        slot->free.cores = min64(slot->free.cores, slot->unused_cores);
        slots->free_cores += max64(slot->free.cores, 0);
    }
    add_arrivals(table, clusters, slots);
}

bool slot_fits(const struct slot *slot, struct command_room room, const struct flow_task *task)
{
    return room.cores >= task->cores && (!task->memory || room.memory >= task->memory) &&
           __builtin_popcountll(room.gpus) >= task->gpus &&
           (!*task->zone || !strcmp(task->zone, slot->node->zone));
}

struct command_room slots_take_room(struct slots *slots, struct slot *slot, const struct flow_task *task)
{
    struct command_room room = {.cores = task->cores, .memory = task->memory};
    for (int64_t taken = 0; taken < task->gpus; taken++) {
        room.gpus |= UINT64_C(1) << __builtin_ctzll(slot->free.gpus);
        slot->free.gpus &= ~room.gpus;
    }
    slot->free.cores -= room.cores;
    slot->free.memory -= room.memory;
    slots->free_cores -= room.cores;
    return room;
}

void slots_free(struct slots *slots)
{
    free(slots->at);
    vec_free(&slots->arrivals);
}
