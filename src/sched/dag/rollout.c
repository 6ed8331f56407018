#include "sched/dag/rollout.h"

#include <assert.h>

/* Choosing among so many moves takes as long as evaluating one. */
enum { MOVES_PER_EFFORT = 3 };

void rollout_init(struct rollout *rollout, struct partial_plan *partial, struct pool *pool)
{
    const struct task_graph *graph = partial->graph;
    *rollout = (struct rollout){.partial = partial,
                                .waiting = pool_alloc(pool, graph->count, sizeof *rollout->waiting)};
    frontier_init(&rollout->ready, graph->by_rank, graph->count, pool);
}

void rollout_restart(struct rollout *rollout)
{
    const struct task_graph *graph = rollout->partial->graph;
    partial_clear(rollout->partial);
    frontier_clear(&rollout->ready);
    rollout->placed = 0;
    for (size_t task = 0; task < graph->count; task++) {
        rollout->waiting[task] = graph->vertices[task].parents.count;
        if (!rollout->waiting[task])
            frontier_add(&rollout->ready, task);
    }
}

void rollout_apply(struct rollout *rollout, struct placement placement)
{
    const struct task_list *children = &rollout->partial->graph->vertices[placement.task].children;
    assert(!rollout->waiting[placement.task]);
    partial_place(rollout->partial, placement);
    frontier_remove(&rollout->ready, placement.task);
    rollout->placed++;
    for (size_t i = 0; i < children->count; i++)
        if (!--rollout->waiting[children->at[i]])
            frontier_add(&rollout->ready, children->at[i]);
}

/* Leaves the task's best placements in order of their ends, and returns how many there are. */
static size_t gather_placements(struct partial_plan *partial, size_t task, struct placement *best)
{
    size_t count = 0;
    for (size_t site = 0; site < partial->graph->dag->sites_count; site++) {
        struct placement placement = partial_evaluate(partial, task, site, 0);
        if (placement.end_us == NEVER ||
            (count == ROLLOUT_SITES && placement.end_us >= best[count - 1].end_us))
            continue;
        size_t at = count < ROLLOUT_SITES ? count++ : count - 1;
        for (; at > 0 && placement.end_us < best[at - 1].end_us; at--)
            best[at] = best[at - 1];
        best[at] = placement;
    }
    return count;
}

bool rollout_moves(struct rollout *rollout, struct moves *moves)
{
    moves->count = 0;
    size_t task = frontier_first(&rollout->ready);
    for (int n = 0; n < ROLLOUT_TASKS && task != FRONTIER_END;
         n++, task = frontier_after(&rollout->ready, task)) {
        size_t first = moves->count,
               count = gather_placements(rollout->partial, task, &moves->placements[first]);
        if (!count)
            return partial_place(rollout->partial, (struct placement){.task = task, .end_us = NEVER});
        moves->count += count;
        for (size_t i = first; i < moves->count; i++)
            moves->departures[i] = (n > 0) + (i > first);
    }
    rollout->partial->effort += (int64_t)moves->count / MOVES_PER_EFFORT;
    return moves->count > 0;
}
