#include "sched/dag/board.h"

#include <assert.h>

#define NO_TRANSFER SIZE_MAX

/* Looking at so many inputs, or steps of a profile, takes as long as the rest of an offer. */
enum { INPUTS_PER_EFFORT = 8, STEPS_PER_EFFORT = 32 };

void board_charge_search(struct board *board, const struct profile *profile)
{
    board->effort += (int64_t)profile->steps.count / STEPS_PER_EFFORT;
}

void board_init(struct board *board, const struct task_graph *graph)
{
    *board = (struct board){.graph = graph, .best.makespan_us = NEVER};
    board->cores = pool_alloc(&board->pool, graph->dag->sites_count, sizeof *board->cores);
    board->links = pool_alloc(&board->pool, graph->dag->sites_count, sizeof *board->links);
    board->slots = pool_alloc(&board->pool, graph->count, sizeof *board->slots);
    board->last_transfers = pool_alloc(&board->pool, graph->dag->files_count, sizeof *board->last_transfers);
    for (size_t file = 0; file < graph->dag->files_count; file++)
        board->last_transfers[file] = NO_TRANSFER;
}

void board_free(struct board *board)
{
    for (size_t site = 0; site < board->graph->dag->sites_count; site++) {
        profile_free(&board->cores[site]);
        profile_free(&board->links[site]);
    }
    vec_free(&board->transfers);
    vec_free(&board->earlier_transfers);
    pool_free(&board->pool);
    pool_free(&board->best_pool);
}

void board_clear(struct board *board)
{
    const struct dag *dag = board->graph->dag;
    for (size_t site = 0; site < dag->sites_count; site++) {
        profile_reset(&board->links[site], 1);
        profile_reset(&board->cores[site], dag->sites[site].cores);
        for (size_t i = 0; i < dag->sites[site].holds_count; i++) {
            struct dag_hold hold = dag->sites[site].holds[i];
            profile_reserve(&board->cores[site], hold.from_us, hold.cores,
                            hold.until_us == NEVER ? NEVER : hold.until_us - hold.from_us);
        }
    }
    vec_each (transfer, &board->transfers)
        board->last_transfers[transfer->file] = NO_TRANSFER;
    board->transfers.count = board->earlier_transfers.count = 0;
    board->makespan_us = 0;
}

static bool holds_a_link(const struct dag *dag, const struct dag_transfer *transfer)
{
    return transfer->end_us > transfer->start_us &&
           (dag->sites[transfer->from].shared_link || dag->sites[transfer->to].shared_link);
}

/* Replaces `best` if the file would arrive sooner from this copy. */
static void consider_source(const struct board *board, struct dag_copy copy, struct dag_transfer *best)
{
    const struct dag *dag = board->graph->dag;
    int64_t length = graph_crossing_us(dag, best->file, copy.site, best->to);
    struct dag_transfer way = {.file = best->file,
                               .from = copy.site,
                               .to = best->to,
                               .start_us = copy.ready_us,
                               .end_us = profile_end(copy.ready_us, length)};
    if (holds_a_link(dag, &way)) {
        for (int64_t agreed = -1; agreed != way.start_us && way.start_us != NEVER;) {
            agreed = profile_earliest(&board->links[way.from], way.start_us, 1, length);
            way.start_us = profile_earliest(&board->links[way.to], agreed, 1, length);
        }
        way.end_us = profile_end(way.start_us, length);
    }
    if (way.end_us < best->end_us)
        *best = way;
}

/* A copy that came over a free link is no better a source than the original, so only the others are kept. */
static struct dag_transfer best_transfer(const struct board *board, size_t file, size_t site)
{
    const struct dag_file *about = &board->graph->dag->files[file];
    struct dag_transfer best = {.file = file, .from = site, .to = site, .start_us = NEVER, .end_us = NEVER};
    for (size_t i = board->last_transfers[file]; i != NO_TRANSFER; i = board->earlier_transfers.at[i])
        consider_source(
            board,
            (struct dag_copy){.site = board->transfers.at[i].to, .ready_us = board->transfers.at[i].end_us},
            &best);
    if (about->maker != DAG_NO_TASK) {
        const struct dag_slot *made = &board->slots[about->maker];
        consider_source(board, (struct dag_copy){.site = made->site, .ready_us = made->end_us}, &best);
        return best;
    }
    size_t count;
    const struct dag_copy *copies = graph_copies(about, &count);
    for (size_t i = 0; i < count; i++)
        consider_source(board, copies[i], &best);
    return best;
}

static void change_links(struct board *board, const struct dag_transfer *transfer, int64_t taken)
{
    const size_t ends[] = {transfer->from, transfer->to};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (board->graph->dag->sites[ends[i]].shared_link)
            profile_reserve(&board->links[ends[i]], transfer->start_us, taken,
                            transfer->end_us - transfer->start_us);
}

/* Books the shared links for the task's inputs, and returns when the last one arrives. */
static int64_t fetch_inputs(struct board *board, size_t task, size_t site)
{
    const struct dag *dag = board->graph->dag;
    int64_t arrival_us = 0;
    for (size_t i = 0; i < dag->tasks[task].inputs_count; i++) {
        struct dag_transfer transfer = best_transfer(board, dag->tasks[task].inputs[i], site);
        arrival_us = max64(arrival_us, transfer.end_us);
        if (holds_a_link(dag, &transfer)) {
            change_links(board, &transfer, 1);
            vec_push(&board->earlier_transfers, board->last_transfers[transfer.file]);
            board->last_transfers[transfer.file] = board->transfers.count;
            vec_push(&board->transfers, transfer);
            board_charge_search(board, &board->links[transfer.from]);
            board_charge_search(board, &board->links[transfer.to]);
            board->effort += 2;
        }
    }
    board->effort += 1 + (int64_t)dag->tasks[task].inputs_count / INPUTS_PER_EFFORT;
    return arrival_us;
}

static void cancel_transfers_from(struct board *board, size_t first)
{
    assert(board->transfers.count == board->earlier_transfers.count);
    while (board->transfers.count > first) {
        const struct dag_transfer *transfer = &board->transfers.at[--board->transfers.count];
        assert(board->last_transfers[transfer->file] == board->transfers.count);
        change_links(board, transfer, -1);
        board->last_transfers[transfer->file] = board->earlier_transfers.at[--board->earlier_transfers.count];
    }
}

struct offer board_offer(struct board *board, size_t task, size_t site, int64_t not_before_us)
{
    const struct dag *dag = board->graph->dag;
    struct offer offer = {.task = task, .site = site, .ready_us = NEVER, .start_us = NEVER, .end_us = NEVER};
    int64_t run_us = graph_run_us(dag, task, site);
    if (run_us == NEVER)
        return offer;
    size_t booked = board->transfers.count;
    offer.ready_us = profile_end(fetch_inputs(board, task, site), dag->sites[site].queue_wait_us);
    cancel_transfers_from(board, booked);
    offer.start_us = profile_earliest(&board->cores[site], max64(offer.ready_us, not_before_us),
                                      dag->tasks[task].cores, run_us);
    offer.end_us = profile_end(offer.start_us, run_us);
    if (offer.start_us > max64(offer.ready_us, not_before_us))
        board_charge_search(board, &board->cores[site]);
    return offer;
}

struct offer board_best_offer(struct board *board, size_t task)
{
    struct offer best = board_offer(board, task, 0, 0);
    for (size_t site = 1; site < board->graph->dag->sites_count; site++) {
        struct offer offer = board_offer(board, task, site, 0);
        if (offer.end_us < best.end_us)
            best = offer;
    }
    return best;
}

bool board_place(struct board *board, struct offer offer)
{
    board->makespan_us = max64(board->makespan_us, offer.end_us);
    if (offer.end_us == NEVER) {
        board->stuck = offer.task;
        return false;
    }
    int64_t arrival_us = fetch_inputs(board, offer.task, offer.site);
    /* An offer from before the board's last change would miss its files, or take cores that are gone. */
    assert(profile_end(arrival_us, board->graph->dag->sites[offer.site].queue_wait_us) <= offer.start_us);
    profile_reserve(&board->cores[offer.site], offer.start_us, board->graph->dag->tasks[offer.task].cores,
                    offer.end_us - offer.start_us);
    assert(profile_free_at(&board->cores[offer.site], offer.start_us) >= 0);
    board->slots[offer.task] =
        (struct dag_slot){.site = offer.site, .start_us = offer.start_us, .end_us = offer.end_us};
    return true;
}

void board_fill(struct board *board, const size_t *order)
{
    board_clear(board);
    for (size_t i = 0; i < board->graph->count; i++)
        if (!board_place(board, board_best_offer(board, order[i])))
            return;
}

bool board_keep(struct board *board, enum planner planner)
{
    if (board->makespan_us >= board->best.makespan_us)
        return false;
    struct pool *pool = &board->best_pool;
    pool_free(pool);
    board->best = (struct dag_plan){
        .planner = planner,
        .slots = pool_copy(pool, board->slots, board->graph->count, sizeof *board->slots),
        .makespan_us = board->makespan_us,
        .lower_bound_us = board->graph->lower_bound_us,
        .transfers =
            pool_copy(pool, board->transfers.at, board->transfers.count, sizeof *board->transfers.at),
        .transfers_count = board->transfers.count,
    };
    return true;
}
