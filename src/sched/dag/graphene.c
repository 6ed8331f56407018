/* A planner after GRAPHENE (Grandl et al., 2016). The long and the badly packing tasks are laid out first, on
 * all cores as one pool, and the rest around them. A layout gives only an order, which the partial plan then
 * prices. The flow is cut at its barriers, and each part gets the layout that suits it. */
#include "base/map.h"
#include "base/random.h"
#include "sched/dag/planners.h"

#include <math.h>

enum { THRESHOLDS = 10 };
/* Each layout of a part is priced within the whole flow. Parts are joined until each can pay for this many.
 */
enum { LEAST_LAYOUTS = 24 };
/* Keeps the layout of the largest flow within 64 bits. */
#define LONGEST_TASK_US (100 * DAY)

/* The first two are also flags: a task with both lies between troublesome ones, and counts as one. */
enum group {
    SIBLINGS = 0,
    ANCESTORS = 1,
    DESCENDANTS = 2,
    TROUBLESOME = ANCESTORS | DESCENDANTS,
    OTHER_PART
};
enum direction { FORWARD, BACKWARD };

struct move {
    enum group group;
    enum direction direction;
};

/* In these orders no task has both a parent and a child that were laid out before it, so each finds room. */
static const struct move ORDERS[][3] = {
    {{SIBLINGS, FORWARD}, {ANCESTORS, BACKWARD}, {DESCENDANTS, FORWARD}},
    {{SIBLINGS, BACKWARD}, {ANCESTORS, BACKWARD}, {DESCENDANTS, FORWARD}},
    {{SIBLINGS, FORWARD}, {DESCENDANTS, FORWARD}, {ANCESTORS, BACKWARD}},
    {{SIBLINGS, BACKWARD}, {DESCENDANTS, FORWARD}, {ANCESTORS, BACKWARD}},
    {{ANCESTORS, BACKWARD}, {SIBLINGS, FORWARD}, {DESCENDANTS, FORWARD}},
    {{DESCENDANTS, FORWARD}, {SIBLINGS, BACKWARD}, {ANCESTORS, BACKWARD}},
};

struct graphene {
    struct partial_plan *partial;
    const struct task_graph *graph;
    int64_t *lengths_us;
    double *packing; /* for each depth: the share of the pool that its tasks use when they run alone */
    uint8_t *groups;
    struct frontier ready; /* the longest first */
    size_t *waiting;

    struct task_list part; /* a stretch of graph->by_depth */
    size_t *order;         /* of all tasks: the best so far */
    int64_t order_us;      /* its makespan; NEVER if the part must take a layout of its own */
    double *keys;          /* that task_graph_sorted makes the next order from */
    struct map tried;      /* hashes of the part's groupings and orders */

    struct profile pool;
    double *starts_us; /* NAN unless laid out */
    int64_t first_us, last_us;
};

static void clear_layout(struct graphene *g)
{
    profile_reset(&g->pool, g->graph->cores);
    g->first_us = g->last_us = 0;
    for (size_t i = 0; i < g->part.count; i++)
        g->starts_us[g->part.at[i]] = NAN;
}

/* The tasks that must be laid out before this one, or after it. */
static const struct task_list *neighbours(const struct graphene *g, size_t task, enum direction direction,
                                          bool before)
{
    const struct vertex *vertex = &g->graph->vertices[task];
    return (direction == FORWARD) == before ? &vertex->parents : &vertex->children;
}

static void lay_task(struct graphene *g, size_t task, enum direction direction)
{
    const struct task_list *before = neighbours(g, task, direction, true);
    int64_t edge_us = direction == FORWARD ? g->first_us : g->last_us;
    for (size_t i = 0; i < before->count; i++) {
        size_t other = before->at[i];
        if (isnan(g->starts_us[other]))
            continue;
        int64_t start_us = (int64_t)g->starts_us[other];
        edge_us =
            direction == FORWARD ? max64(edge_us, start_us + g->lengths_us[other]) : min64(edge_us, start_us);
    }
    int64_t cores = g->graph->dag->tasks[task].cores, length_us = g->lengths_us[task];
    int64_t start_us = direction == FORWARD ? profile_earliest(&g->pool, edge_us, cores, length_us)
                                            : profile_latest(&g->pool, edge_us, cores, length_us);
    profile_reserve(&g->pool, start_us, cores, length_us);
    g->starts_us[task] = (double)start_us;
    g->first_us = min64(g->first_us, start_us);
    g->last_us = max64(g->last_us, start_us + length_us);
    g->partial->effort++;
    partial_charge_search(g->partial, &g->pool);
}

static void lay_group(struct graphene *g, struct move move)
{
    for (size_t at = 0; at < g->part.count; at++) {
        size_t task = g->part.at[at];
        if (g->groups[task] != move.group)
            continue;
        const struct task_list *before = neighbours(g, task, move.direction, true);
        g->waiting[task] = 0;
        for (size_t i = 0; i < before->count; i++)
            g->waiting[task] += g->groups[before->at[i]] == move.group;
        if (!g->waiting[task])
            frontier_add(&g->ready, task);
    }
    for (size_t task; (task = frontier_first(&g->ready)) != FRONTIER_END;) {
        frontier_remove(&g->ready, task);
        lay_task(g, task, move.direction);
        const struct task_list *after = neighbours(g, task, move.direction, false);
        for (size_t i = 0; i < after->count; i++)
            if (g->groups[after->at[i]] == move.group && !--g->waiting[after->at[i]])
                frontier_add(&g->ready, after->at[i]);
    }
}

/* Returns the layout's length. */
static int64_t lay_troublesome(struct graphene *g, enum direction direction)
{
    clear_layout(g);
    lay_group(g, (struct move){.group = TROUBLESOME, .direction = direction});
    return g->last_us - g->first_us;
}

static void measure_packing(struct graphene *g)
{
    const struct task_graph *graph = g->graph;
    for (size_t next = 0; next < graph->count;) {
        size_t depth = graph->vertices[graph->by_depth[next]].depth;
        for (; next < graph->count && graph->vertices[graph->by_depth[next]].depth == depth; next++)
            frontier_add(&g->ready, graph->by_depth[next]);
        profile_reset(&g->pool, graph->cores);
        double work = 0, end_us = 0;
        for (size_t task; (task = frontier_first(&g->ready)) != FRONTIER_END;
             frontier_remove(&g->ready, task)) {
            int64_t cores = graph->dag->tasks[task].cores, length_us = g->lengths_us[task];
            int64_t start_us = profile_earliest(&g->pool, 0, cores, length_us);
            profile_reserve(&g->pool, start_us, cores, length_us);
            work += (double)cores * (double)length_us;
            end_us = fmax(end_us, (double)(start_us + length_us));
        }
        g->packing[depth] = work / (double)graph->cores / end_us;
    }
}

static void spread_flag(struct graphene *g, size_t task, const struct task_list *to, enum group flag)
{
    for (size_t i = 0; g->groups[task] & flag && i < to->count; i++)
        if (g->groups[to->at[i]] != OTHER_PART)
            g->groups[to->at[i]] |= flag;
}

static void form_groups(struct graphene *g, double long_from_us, double packs_badly_to)
{
    const struct vertex *vertices = g->graph->vertices;
    for (size_t i = 0; i < g->part.count; i++) {
        size_t task = g->part.at[i];
        bool is_long = (double)g->lengths_us[task] >= long_from_us;
        g->groups[task] =
            is_long || g->packing[vertices[task].depth] <= packs_badly_to ? TROUBLESOME : SIBLINGS;
    }
    for (size_t i = 0; i < g->part.count; i++) {
        size_t down = g->part.at[i], up = g->part.at[g->part.count - 1 - i];
        spread_flag(g, down, &vertices[down].children, DESCENDANTS);
        spread_flag(g, up, &vertices[up].parents, ANCESTORS);
    }
}

static bool is_new(struct map *tried, const void *data, size_t size)
{
    uint64_t key = hash_bytes(data, size);
    bool is_known = map_get(tried, key);
    map_put(tried, key, tried);
    return !is_known;
}

/* Prices the best order so far with the part rearranged as it is laid out, and keeps that if it is shorter.
 */
static void price_layout(struct graphene *g)
{
    const struct task_graph *graph = g->graph;
    double first_place = (double)(g->part.at - graph->by_depth), span_us = (double)(g->last_us - g->first_us);
    for (size_t place = 0; place < graph->count; place++) {
        size_t task = g->order[place];
        g->keys[task] = g->groups[task] == OTHER_PART
                            ? (double)place
                            : first_place + (g->starts_us[task] - (double)g->first_us) / (span_us + 1);
    }
    size_t *order = task_graph_sorted(graph, g->keys);
    if (is_new(&g->tried, order, graph->count * sizeof *order)) {
        partial_list_schedule(g->partial, order);
        partial_keep(g->partial, PLANNER_GRAPHENE);
        if (g->partial->makespan_us < g->order_us) {
            g->order_us = g->partial->makespan_us;
            memcpy(g->order, order, graph->count * sizeof *order);
        }
    }
    free(order);
}

/* Tries at least one layout, whatever is left of the effort. */
static void try_groups(struct graphene *g, int64_t until_effort)
{
    int64_t forward_us = lay_troublesome(g, FORWARD);
    enum direction direction = lay_troublesome(g, BACKWARD) < forward_us ? BACKWARD : FORWARD;
    for (size_t i = 0; i < COUNT_OF(ORDERS) && (!i || g->partial->effort < until_effort); i++) {
        lay_troublesome(g, direction);
        for (size_t move = 0; move < COUNT_OF(ORDERS[i]); move++)
            lay_group(g, ORDERS[i][move]);
        price_layout(g);
    }
}

static void search_part(struct graphene *g, int64_t until_effort)
{
    int64_t longest_us = 0;
    for (size_t i = 0; i < g->part.count; i++)
        longest_us = max64(longest_us, g->lengths_us[g->part.at[i]]);
    memset(g->groups, OTHER_PART, g->graph->count);
    for (int i = 0; i < THRESHOLDS * THRESHOLDS && (!i || g->partial->effort < until_effort); i++) {
        int length = 1 + i % THRESHOLDS, packing = i / THRESHOLDS;
        form_groups(g, (double)length / THRESHOLDS * (double)longest_us, (double)packing / THRESHOLDS);
        if (is_new(&g->tried, g->groups, g->graph->count))
            try_groups(g, until_effort);
    }
    clear_layout(g);
    map_free(&g->tried);
}

static void open_search(struct graphene *g, struct partial_plan *partial, struct pool *pool)
{
    const struct task_graph *graph = partial->graph;
    *g = (struct graphene){
        .partial = partial,
        .graph = graph,
        .lengths_us = pool_alloc(pool, graph->count, sizeof *g->lengths_us),
        .packing = pool_alloc(pool, graph->count, sizeof *g->packing),
        .groups = pool_alloc(pool, graph->count, sizeof *g->groups),
        .waiting = pool_alloc(pool, graph->count, sizeof *g->waiting),
        .order = pool_copy(pool, graph->by_rank, graph->count, sizeof *g->order),
        .keys = pool_alloc(pool, graph->count, sizeof *g->keys),
        .starts_us = pool_alloc(pool, graph->count, sizeof *g->starts_us),
    };
    for (size_t task = 0; task < graph->count; task++) {
        g->lengths_us[task] = (int64_t)fmin(graph->vertices[task].mean_run_us, LONGEST_TASK_US);
        g->keys[task] = -graph->vertices[task].mean_run_us;
        g->starts_us[task] = NAN;
    }
    size_t *by_length = task_graph_sorted(graph, g->keys);
    frontier_init(&g->ready, pool_copy(pool, by_length, graph->count, sizeof *by_length), graph->count, pool);
    free(by_length);
    measure_packing(g);
}

void plan_by_graphene(struct partial_plan *partial, int64_t effort, bool is_unaided)
{
    const struct task_graph *graph = partial->graph;
    struct pool pool = {0};
    struct graphene g;
    open_search(&g, partial, &pool);
    int64_t effort_before = partial->effort;
    partial_list_schedule(partial, g.order);
    g.order_us = partial->makespan_us;
    double count = (double)graph->count;
    double least_tasks = count * LEAST_LAYOUTS * (double)(partial->effort - effort_before) / (double)effort;
    const bool *is_barrier = task_graph_barriers(graph, &pool);
    for (size_t first = 0, end = 1; end <= graph->count; end++) {
        if (end < graph->count &&
            (!is_barrier[end] || end - first == 1 || (double)(end - first) < least_tasks))
            continue;
        g.part = (struct task_list){.at = graph->by_depth + first, .count = end - first};
        g.order_us = is_unaided ? NEVER : g.order_us;
        search_part(&g, effort_before + (int64_t)((double)effort * (double)end / count));
        first = end;
    }
    profile_free(&g.pool);
    pool_free(&pool);
}
