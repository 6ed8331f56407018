#include "sched/dag/partial_plan.h"

#include <assert.h>

#define NO_TRANSFER SIZE_MAX

/* Looking at so many inputs, or steps of a profile, takes as long as the rest of a placement. */
enum { INPUTS_PER_EFFORT = 8, STEPS_PER_EFFORT = 32 };

void partial_charge_search(struct partial_plan *partial, const struct profile *profile)
{
    partial->effort += (int64_t)profile->steps.count / STEPS_PER_EFFORT;
}

void partial_init(struct partial_plan *partial, const struct task_graph *graph)
{
    *partial = (struct partial_plan){.graph = graph, .best.makespan_us = NEVER};
    partial->cores = pool_alloc(&partial->pool, graph->dag->sites_count, sizeof *partial->cores);
    partial->links = pool_alloc(&partial->pool, graph->dag->sites_count, sizeof *partial->links);
    partial->slots = pool_alloc(&partial->pool, graph->count, sizeof *partial->slots);
    partial->last_transfers =
        pool_alloc(&partial->pool, graph->dag->files_count, sizeof *partial->last_transfers);
    for (size_t file = 0; file < graph->dag->files_count; file++)
        partial->last_transfers[file] = NO_TRANSFER;
}

void partial_free(struct partial_plan *partial)
{
    for (size_t site = 0; site < partial->graph->dag->sites_count; site++) {
        profile_free(&partial->cores[site]);
        profile_free(&partial->links[site]);
    }
    vec_free(&partial->transfers);
    vec_free(&partial->earlier_transfers);
    pool_free(&partial->pool);
    pool_free(&partial->best_pool);
}

void partial_clear(struct partial_plan *partial)
{
    const struct dag *dag = partial->graph->dag;
    for (size_t site = 0; site < dag->sites_count; site++) {
        profile_reset(&partial->links[site], 1);
        profile_reset(&partial->cores[site], dag->sites[site].cores);
        for (size_t i = 0; i < dag->sites[site].holds_count; i++) {
            struct dag_hold hold = dag->sites[site].holds[i];
            profile_reserve(&partial->cores[site], hold.from_us, hold.cores,
                            hold.until_us == NEVER ? NEVER : hold.until_us - hold.from_us);
        }
    }
    vec_each (transfer, &partial->transfers)
        partial->last_transfers[transfer->file] = NO_TRANSFER;
    partial->transfers.count = partial->earlier_transfers.count = 0;
    partial->makespan_us = 0;
}

static bool holds_a_link(const struct dag *dag, const struct dag_transfer *transfer)
{
    return transfer->end_us > transfer->start_us &&
           (dag->sites[transfer->from].shared_link || dag->sites[transfer->to].shared_link);
}

/* Replaces `best` if the file would arrive sooner from this copy. */
static void consider_source(const struct partial_plan *partial, struct dag_copy copy,
                            struct dag_transfer *best)
{
    const struct dag *dag = partial->graph->dag;
    int64_t length = task_graph_crossing_us(dag, best->file, copy.site, best->to);
    struct dag_transfer way = {.file = best->file,
                               .from = copy.site,
                               .to = best->to,
                               .start_us = copy.ready_us,
                               .end_us = profile_end(copy.ready_us, length)};
    if (holds_a_link(dag, &way)) {
        for (int64_t agreed = -1; agreed != way.start_us && way.start_us != NEVER;) {
            agreed = profile_earliest(&partial->links[way.from], way.start_us, 1, length);
            way.start_us = profile_earliest(&partial->links[way.to], agreed, 1, length);
        }
        way.end_us = profile_end(way.start_us, length);
    }
    if (way.end_us < best->end_us)
        *best = way;
}

/* A copy that came over a free link is no better a source than the original, so only the others are kept. */
static struct dag_transfer best_transfer(const struct partial_plan *partial, size_t file, size_t site)
{
    const struct dag_file *about = &partial->graph->dag->files[file];
    struct dag_transfer best = {.file = file, .from = site, .to = site, .start_us = NEVER, .end_us = NEVER};
    for (size_t i = partial->last_transfers[file]; i != NO_TRANSFER; i = partial->earlier_transfers.at[i])
        consider_source(partial,
                        (struct dag_copy){.site = partial->transfers.at[i].to,
                                          .ready_us = partial->transfers.at[i].end_us},
                        &best);
    if (about->maker != DAG_NO_TASK) {
        const struct dag_slot *made = &partial->slots[about->maker];
        consider_source(partial, (struct dag_copy){.site = made->site, .ready_us = made->end_us}, &best);
        return best;
    }
    size_t count;
    const struct dag_copy *copies = task_graph_copies(about, &count);
    for (size_t i = 0; i < count; i++)
        consider_source(partial, copies[i], &best);
    return best;
}

static void change_links(struct partial_plan *partial, const struct dag_transfer *transfer, int64_t taken)
{
    const size_t ends[] = {transfer->from, transfer->to};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (partial->graph->dag->sites[ends[i]].shared_link)
            profile_reserve(&partial->links[ends[i]], transfer->start_us, taken,
                            transfer->end_us - transfer->start_us);
}

/* Books the shared links for the task's inputs, and returns when the last one arrives. */
static int64_t fetch_inputs(struct partial_plan *partial, size_t task, size_t site)
{
    const struct dag *dag = partial->graph->dag;
    int64_t arrival_us = 0;
    for (size_t i = 0; i < dag->tasks[task].inputs_count; i++) {
        struct dag_transfer transfer = best_transfer(partial, dag->tasks[task].inputs[i], site);
        arrival_us = max64(arrival_us, transfer.end_us);
        if (holds_a_link(dag, &transfer)) {
            change_links(partial, &transfer, 1);
            vec_push(&partial->earlier_transfers, partial->last_transfers[transfer.file]);
            partial->last_transfers[transfer.file] = partial->transfers.count;
            vec_push(&partial->transfers, transfer);
            partial_charge_search(partial, &partial->links[transfer.from]);
            partial_charge_search(partial, &partial->links[transfer.to]);
            partial->effort += 2;
        }
    }
    partial->effort += 1 + (int64_t)dag->tasks[task].inputs_count / INPUTS_PER_EFFORT;
    return arrival_us;
}

static void cancel_transfers_from(struct partial_plan *partial, size_t first)
{
    assert(partial->transfers.count == partial->earlier_transfers.count);
    while (partial->transfers.count > first) {
        const struct dag_transfer *transfer = &partial->transfers.at[--partial->transfers.count];
        assert(partial->last_transfers[transfer->file] == partial->transfers.count);
        change_links(partial, transfer, -1);
        partial->last_transfers[transfer->file] =
            partial->earlier_transfers.at[--partial->earlier_transfers.count];
    }
}

struct placement partial_evaluate(struct partial_plan *partial, size_t task, size_t site,
                                  int64_t not_before_us)
{
    const struct dag *dag = partial->graph->dag;
    struct placement placement = {
        .task = task, .site = site, .ready_us = NEVER, .start_us = NEVER, .end_us = NEVER};
    int64_t run_us = task_graph_run_us(dag, task, site);
    if (run_us == NEVER)
        return placement;
    size_t booked = partial->transfers.count;
    placement.ready_us = profile_end(fetch_inputs(partial, task, site), dag->sites[site].queue_wait_us);
    cancel_transfers_from(partial, booked);
    placement.start_us = profile_earliest(&partial->cores[site], max64(placement.ready_us, not_before_us),
                                          dag->tasks[task].cores, run_us);
    placement.end_us = profile_end(placement.start_us, run_us);
    if (placement.start_us > max64(placement.ready_us, not_before_us))
        partial_charge_search(partial, &partial->cores[site]);
    return placement;
}

static struct placement earliest_finish(struct partial_plan *partial, size_t task)
{
    struct placement best = partial_evaluate(partial, task, 0, 0);
    for (size_t site = 1; site < partial->graph->dag->sites_count; site++) {
        struct placement placement = partial_evaluate(partial, task, site, 0);
        if (placement.end_us < best.end_us)
            best = placement;
    }
    return best;
}

bool partial_place(struct partial_plan *partial, struct placement placement)
{
    partial->makespan_us = max64(partial->makespan_us, placement.end_us);
    if (placement.end_us == NEVER) {
        partial->stuck = placement.task;
        return false;
    }
    int64_t arrival_us = fetch_inputs(partial, placement.task, placement.site);
    /* A placement from before the partial plan's last change would miss its files, or take cores that are
     * gone. */
    assert(profile_end(arrival_us, partial->graph->dag->sites[placement.site].queue_wait_us) <=
           placement.start_us);
    profile_reserve(&partial->cores[placement.site], placement.start_us,
                    partial->graph->dag->tasks[placement.task].cores, placement.end_us - placement.start_us);
    assert(profile_free_at(&partial->cores[placement.site], placement.start_us) >= 0);
    partial->slots[placement.task] =
        (struct dag_slot){.site = placement.site, .start_us = placement.start_us, .end_us = placement.end_us};
    return true;
}

void partial_list_schedule(struct partial_plan *partial, const size_t *order)
{
    partial_clear(partial);
    for (size_t i = 0; i < partial->graph->count; i++)
        if (!partial_place(partial, earliest_finish(partial, order[i])))
            return;
}

bool partial_keep(struct partial_plan *partial, enum planner planner)
{
    if (partial->makespan_us >= partial->best.makespan_us)
        return false;
    struct pool *pool = &partial->best_pool;
    pool_free(pool);
    partial->best = (struct dag_plan){
        .planner = planner,
        .slots = pool_copy(pool, partial->slots, partial->graph->count, sizeof *partial->slots),
        .makespan_us = partial->makespan_us,
        .lower_bound_us = partial->graph->lower_bound_us,
        .transfers =
            pool_copy(pool, partial->transfers.at, partial->transfers.count, sizeof *partial->transfers.at),
        .transfers_count = partial->transfers.count,
    };
    return true;
}
