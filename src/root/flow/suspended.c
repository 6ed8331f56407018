#include "root/flow/suspended.h"

/* Even a command that has only begun outlasts a glance at the screen. */
#define LEAST_WAIT_US (30 * SECOND)

bool suspended_holds(const struct grid *grid, const struct task_attempt *attempt)
{
    const struct node_report *node_report = grid_node_report(grid, attempt->node);
    return attempt->mark.cores && node_report && *node_report->away;
}

static bool take_room(const struct task_table *table, struct slots *slots, const struct task_mark *mark)
{
    int64_t task = task_table_find(table, mark->key);
    for (struct slot *slot = slots->at; task >= 0 && slot < slots->at + slots->count; slot++) {
        if (slot_fits(slot, slot->free, &table->flow->tasks[task])) {
            slots_take_room(slots, slot, &table->flow->tasks[task]);
            return true;
        }
    }
    return false;
}

void suspended_move(const struct task_table *table, attempt_list *attempts, struct slots *slots)
{
    struct grid *grid = table->grid;
    vec_each (attempt, attempts) {
        if (attempt->mark.job_key != table->outcome_log->job_key || attempt->is_stopping)
            continue;
        if (!suspended_holds(grid, attempt)) {
            attempt->suspended_at = 0;
            continue;
        }
        attempt->suspended_at = attempt->suspended_at ? attempt->suspended_at : grid->out->now;
        int64_t wait_us = max64(attempt->suspended_at - attempt->began_at, LEAST_WAIT_US);
        if (outbox_due(grid->out, attempt->suspended_at + wait_us) &&
            take_room(table, slots, &attempt->mark)) {
            attempt->is_stopping = true;
            peers_send(grid->peers, attempt->node, MSG_TASK_STOP, &attempt->mark, NULL);
        }
    }
}

const char *suspended_describe(const struct task_table *table, struct pool *pool)
{
    const struct task_attempt *first = NULL;
    vec_each (attempt, table->attempts) {
        if (attempt->mark.job_key != table->outcome_log->job_key)
            continue;
        if (!suspended_holds(table->grid, attempt))
            return NULL;
        first = first ? first : attempt;
    }
    int64_t task = first ? task_table_find(table, first->mark.key) : -1;
    const struct node *node = first ? graph_find(table->grid->peers->graph, first->node) : NULL;
    return task >= 0 && node ? pool_format(pool, "task '%s' is suspended while %s is away",
                                           table->flow->tasks[task].name, node->name)
                             : NULL;
}
