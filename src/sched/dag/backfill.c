/* Backfill with dependencies. A clock moves from event to event; a task joins the queue when its parents have
 * ended; the first few that are blocked get reservations, and the rest start only around those. */
#include "sched/dag/planners.h"

#include <assert.h>
#include <math.h>

enum {
    RESERVATIONS = 4,
    /* One pass over the queue stops after so many refusals from sites, which keeps long queues cheap. */
    MOST_REFUSALS = 64,
};

struct event {
    int64_t at_us;
    size_t task;
    bool is_end; /* or else the start of a reservation */
};

struct backfill {
    struct partial_plan *partial;
    struct frontier queue;
    size_t *waiting;          /* parents that have not ended */
    VEC(struct event) events; /* the next one last */
    int64_t now_us, reservations;
    int64_t until_effort;    /* from then on, a pass stops at the first task that must wait */
    double work_left, power; /* of tasks not placed, in core microseconds at speed 1; cores times speed */
};

static void add_event(struct backfill *b, struct event event)
{
    assert(event.at_us > b->now_us);
    vec_push(&b->events, event);
    size_t at = b->events.count - 1;
    for (; at > 0 && b->events.at[at - 1].at_us < event.at_us; at--)
        b->events.at[at] = b->events.at[at - 1];
    b->events.at[at] = event;
}

static double work_of(const struct dag *dag, size_t task)
{
    return (double)dag->tasks[task].run_us * (double)dag->tasks[task].cores;
}

static bool is_blocked(const struct backfill *b, struct placement placement)
{
    return placement.end_us == NEVER || placement.start_us > max64(b->now_us, placement.ready_us);
}

/* Returns false if the task stays in the queue. */
static bool choose(struct backfill *b, size_t task, struct placement *chosen)
{
    struct placement best = {.task = task, .end_us = NEVER}, unblocked = best;
    for (size_t site = 0; site < b->partial->graph->dag->sites_count; site++) {
        struct placement placement = partial_evaluate(b->partial, task, site, b->now_us);
        if (placement.end_us < best.end_us)
            best = placement;
        if (!is_blocked(b, placement) && placement.end_us < unblocked.end_us)
            unblocked = placement;
    }
    *chosen = best;
    if (!is_blocked(b, best) || b->reservations < RESERVATIONS)
        return true;
    /* An idle but slow site is worth taking while the faster ones have more than that left to do anyway. */
    *chosen = unblocked;
    double drained_us = fmax((double)best.end_us, (double)b->now_us + b->work_left / b->power);
    return unblocked.end_us != NEVER && (double)unblocked.end_us <= drained_us;
}

static bool serve_queue(struct backfill *b)
{
    const struct dag *dag = b->partial->graph->dag;
    size_t refusals = 0, most_refusals = b->partial->effort < b->until_effort ? MOST_REFUSALS : 1;
    for (size_t task = frontier_first(&b->queue); task != FRONTIER_END && refusals < most_refusals;
         task = frontier_after(&b->queue, task)) {
        struct placement placement;
        if (!choose(b, task, &placement)) {
            refusals += dag->sites_count;
            continue;
        }
        if (!partial_place(b->partial, placement))
            return false;
        frontier_remove(&b->queue, task);
        b->work_left -= work_of(dag, task);
        add_event(b, (struct event){.at_us = placement.end_us, .task = task, .is_end = true});
        if (is_blocked(b, placement)) {
            b->reservations++;
            add_event(b, (struct event){.at_us = placement.start_us, .task = task, .is_end = false});
        }
    }
    return true;
}

static void advance(struct backfill *b)
{
    b->now_us = vec_last(&b->events)->at_us;
    while (b->events.count && vec_last(&b->events)->at_us == b->now_us) {
        struct event event = b->events.at[--b->events.count];
        const struct task_list *children = &b->partial->graph->vertices[event.task].children;
        b->reservations -= !event.is_end;
        assert(b->reservations >= 0 && b->reservations <= RESERVATIONS);
        for (size_t i = 0; event.is_end && i < children->count; i++)
            if (!--b->waiting[children->at[i]])
                frontier_add(&b->queue, children->at[i]);
    }
}

void plan_by_backfill(struct partial_plan *partial, int64_t effort)
{
    const struct task_graph *graph = partial->graph;
    struct pool pool = {0};
    struct backfill b = {.partial = partial, .waiting = pool_alloc(&pool, graph->count, sizeof *b.waiting)};
    b.until_effort = partial->effort + effort;
    frontier_init(&b.queue, graph->by_rank, graph->count, &pool);
    for (size_t site = 0; site < graph->dag->sites_count; site++)
        b.power += (double)graph->dag->sites[site].cores * graph->dag->sites[site].speed;
    for (size_t task = 0; task < graph->count; task++) {
        b.work_left += work_of(graph->dag, task);
        b.waiting[task] = graph->vertices[task].parents.count;
        if (!b.waiting[task])
            frontier_add(&b.queue, task);
    }
    partial_clear(partial);
    while (serve_queue(&b) && b.events.count)
        advance(&b);
    partial_keep(partial, PLANNER_BACKFILL);
    vec_free(&b.events);
    pool_free(&pool);
}
