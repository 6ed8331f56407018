#include "sched/dag/policy.h"

#include <assert.h>
#include <math.h>

void game_init(struct game *game, struct board *board, struct pool *pool)
{
    const struct task_graph *graph = board->graph;
    *game = (struct game){.board = board, .waiting = pool_alloc(pool, graph->count, sizeof *game->waiting)};
    frontier_init(&game->ready, graph->by_rank, graph->count, pool);
}

void game_restart(struct game *game)
{
    const struct task_graph *graph = game->board->graph;
    board_clear(game->board);
    frontier_clear(&game->ready);
    game->played = 0;
    for (size_t task = 0; task < graph->count; task++) {
        game->waiting[task] = graph->vertices[task].parents.count;
        if (!game->waiting[task])
            frontier_add(&game->ready, task);
    }
}

void game_play(struct game *game, struct offer offer)
{
    const struct task_list *children = &game->board->graph->vertices[offer.task].children;
    assert(!game->waiting[offer.task]);
    board_place(game->board, offer);
    frontier_remove(&game->ready, offer.task);
    game->played++;
    for (size_t i = 0; i < children->count; i++)
        if (!--game->waiting[children->at[i]])
            frontier_add(&game->ready, children->at[i]);
}

/* Leaves the task's best offers in order of their ends, and returns how many there are. */
static size_t gather_offers(struct board *board, size_t task, struct offer *best)
{
    size_t count = 0;
    for (size_t site = 0; site < board->graph->dag->sites_count; site++) {
        struct offer offer = board_offer(board, task, site, 0);
        if (offer.end_us == NEVER || (count == GAME_SITES && offer.end_us >= best[count - 1].end_us))
            continue;
        size_t at = count < GAME_SITES ? count++ : count - 1;
        for (; at > 0 && offer.end_us < best[at - 1].end_us; at--)
            best[at] = best[at - 1];
        best[at] = offer;
    }
    return count;
}

/* A ratio, pressed into (-1, 1). */
static float squash(double part, double whole)
{
    return (float)part / (float)(fabs(part) + whole);
}

/* `best` is the same task's best offer, and `lead` is that of the task of highest rank. */
static void describe(const struct board *board, struct offer offer, struct offer best, struct offer lead,
                     float *out)
{
    const struct task_graph *graph = board->graph;
    const struct vertex *vertex = &graph->vertices[offer.task], *leader = &graph->vertices[lead.task];
    const struct dag_site *site = &graph->dag->sites[offer.site];
    double bound_us = (double)graph->lower_bound_us, run_us = (double)(offer.end_us - offer.start_us);
    double near_us = (vertex->mean_run_us + leader->mean_run_us) / 2;
    double tail_us = vertex->rank_us - vertex->mean_run_us;
    double sending_us = vertex->sent_bytes * SECOND / site->bytes_per_second;
    const float features[POLICY_FEATURES] = {
        (float)(offer.task != lead.task),
        (float)(offer.site != best.site),
        squash(leader->rank_us - vertex->rank_us, near_us),
        squash((double)(offer.end_us - best.end_us), vertex->mean_run_us),
        squash((double)(offer.start_us - lead.start_us), near_us),
        squash(run_us - vertex->mean_run_us, vertex->mean_run_us),
        squash(run_us, bound_us / 8),
        squash((double)offer.end_us + tail_us - fmax(bound_us, (double)board->makespan_us), bound_us / 4),
        squash((double)(offer.ready_us - best.ready_us), near_us),
        squash(sending_us + (vertex->children.count ? (double)site->queue_wait_us : 0), near_us),
        squash(tail_us, bound_us / 4),
        (float)graph->dag->tasks[offer.task].cores / (float)site->cores,
    };
    memcpy(out, features, sizeof features);
}

bool game_moves(struct game *game, struct moves *moves)
{
    moves->count = 0;
    size_t task = frontier_first(&game->ready);
    for (int n = 0; n < GAME_TASKS && task != FRONTIER_END; n++, task = frontier_after(&game->ready, task)) {
        size_t first = moves->count, count = gather_offers(game->board, task, &moves->offers[first]);
        if (!count)
            return board_place(game->board, (struct offer){.task = task, .end_us = NEVER});
        moves->count += count;
        for (size_t i = first; i < moves->count; i++)
            describe(game->board, moves->offers[i], moves->offers[first], moves->offers[0],
                     moves->features[i]);
    }
    game->board->effort += (int64_t)moves->count; /* scoring a move takes about as long as pricing it */
    return moves->count > 0;
}

float policy_score(const struct policy_net *policy, const float *features, float *units)
{
    float sums[POLICY_UNITS], score = 0;
    memcpy(sums, policy->biases, sizeof sums);
    for (int f = 0; f < POLICY_FEATURES; f++)
#pragma GCC unroll 4
        for (int u = 0; u < POLICY_UNITS; u++)
            sums[u] += policy->inputs[f][u] * features[f];
    for (int u = 0; u < POLICY_UNITS; u++)
        sums[u] = sums[u] > 0 ? sums[u] : 0;
    for (int u = 0; u < POLICY_UNITS; u++)
        score += sums[u] * policy->outputs[u];
    memcpy(units, sums, sizeof sums);
    return score;
}

void policy_chances(const struct policy_net *policy, const struct moves *moves, float *chances)
{
    float units[POLICY_UNITS], top = -INFINITY, total = 0;
    for (size_t i = 0; i < moves->count; i++) {
        chances[i] = policy_score(policy, moves->features[i], units);
        top = fmaxf(top, chances[i]);
    }
    for (size_t i = 0; i < moves->count; i++) {
        chances[i] = expf(chances[i] - top);
        total += chances[i];
    }
    for (size_t i = 0; i < moves->count; i++)
        chances[i] /= total;
}
