#include "sched/dag/task_graph.h"

#include "sched/profile.h"

#include <assert.h>
#include <math.h>

enum { WORD_BITS = 64 };

static int64_t rounded_us(double us)
{
    return us < (double)(NEVER / 2) ? (int64_t)(us + 0.5)
                                    : NEVER; // NOLINT(bugprone-incorrect-roundings): us >= 0
}

int64_t task_graph_run_us(const struct dag *dag, size_t task, size_t site)
{
    const struct dag_task *t = &dag->tasks[task];
    if (t->cores > dag->sites[site].cores)
        return NEVER;
    return max64(1, t->site_run_us ? t->site_run_us[site]
                                   : rounded_us((double)t->run_us / dag->sites[site].speed));
}

int64_t task_graph_crossing_us(const struct dag *dag, size_t file, size_t from, size_t to)
{
    if (from == to || !dag->files[file].bytes)
        return 0;
    double a = dag->sites[from].bytes_per_second, b = dag->sites[to].bytes_per_second;
    return rounded_us((double)dag->files[file].bytes * SECOND / (a < b ? a : b));
}

const struct dag_copy *task_graph_copies(const struct dag_file *file, size_t *count)
{
    static const struct dag_copy first_site = {.site = 0, .ready_us = 0};
    *count = file->copies_count ? file->copies_count : 1;
    return file->copies_count ? file->copies : &first_site;
}

struct keyed {
    double key;
    size_t tie;
};

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->tie > b->tie) - (a->tie < b->tie);
}

size_t *task_graph_sorted(const struct task_graph *graph, const double *keys)
{
    struct keyed *items = mem_zeroed(graph->count, sizeof *items);
    size_t *order = mem_zeroed(graph->count, sizeof *order);
    for (size_t i = 0; i < graph->count; i++)
        items[i] = (struct keyed){.key = keys[graph->by_depth[i]], .tie = i};
    qsort(items, graph->count, sizeof *items, compare_keyed);
    for (size_t i = 0; i < graph->count; i++)
        order[i] = graph->by_depth[items[i].tie];
    free(items);
    return order;
}

static void link_tasks(struct task_graph *graph, struct pool *pool)
{
    const struct dag *dag = graph->dag;
    size_t *last_child = pool_alloc(pool, graph->count, sizeof *last_child); /* plus one */
    for (size_t task = 0; task < graph->count; task++) {
        struct task_list *parents = &graph->vertices[task].parents;
        parents->at = pool_alloc(pool, dag->tasks[task].inputs_count, sizeof *parents->at);
        for (size_t i = 0; i < dag->tasks[task].inputs_count; i++) {
            const struct dag_file *file = &dag->files[dag->tasks[task].inputs[i]];
            if (file->maker == DAG_NO_TASK)
                continue;
            struct vertex *maker = &graph->vertices[file->maker];
            if (last_child[file->maker] != task + 1) {
                last_child[file->maker] = task + 1;
                parents->at[parents->count++] = (size_t)file->maker;
                maker->children.count++;
            }
        }
    }
    for (size_t task = 0; task < graph->count; task++) {
        struct task_list *children = &graph->vertices[task].children;
        *children =
            (struct task_list){.at = pool_alloc(pool, children->count, sizeof *children->at), .count = 0};
    }
    for (size_t task = 0; task < graph->count; task++) {
        const struct task_list *parents = &graph->vertices[task].parents;
        for (size_t i = 0; i < parents->count; i++) {
            struct task_list *children = &graph->vertices[parents->at[i]].children;
            children->at[children->count++] = task;
        }
    }
}

static size_t blocked_parent(const struct task_graph *graph, const size_t *waiting, size_t task)
{
    const size_t *parent = graph->vertices[task].parents.at;
    while (!waiting[*parent])
        parent++;
    return *parent;
}

static bool report_cycle(const struct task_graph *graph, const size_t *waiting, struct error *error)
{
    size_t task = 0;
    while (!waiting[task])
        task++;
    /* Two walkers at unequal speeds meet on the cycle, and not at a task that merely depends on it. */
    for (size_t fast = blocked_parent(graph, waiting, task); fast != task;) {
        task = blocked_parent(graph, waiting, task);
        fast = blocked_parent(graph, waiting, blocked_parent(graph, waiting, fast));
    }
    return error_set(
        error, EXIT_BAD_INPUT, "tasks '%s' and '%s' are on a cycle of dependencies; remove one of its links",
        graph->dag->tasks[task].name, graph->dag->tasks[blocked_parent(graph, waiting, task)].name);
}

static bool order_by_depth(struct task_graph *graph, struct pool *pool, struct error *error)
{
    size_t *waiting = pool_alloc(pool, graph->count, sizeof *waiting), ordered = 0;
    graph->by_depth = pool_alloc(pool, graph->count, sizeof *graph->by_depth);
    for (size_t task = 0; task < graph->count; task++) {
        waiting[task] = graph->vertices[task].parents.count;
        if (!waiting[task])
            graph->by_depth[ordered++] = task;
    }
    for (size_t next = 0; next < ordered; next++) {
        const struct vertex *vertex = &graph->vertices[graph->by_depth[next]];
        for (size_t i = 0; i < vertex->children.count; i++) {
            size_t child = vertex->children.at[i];
            graph->vertices[child].depth = vertex->depth + 1;
            if (!--waiting[child])
                graph->by_depth[ordered++] = child;
        }
    }
    return ordered == graph->count || report_cycle(graph, waiting, error);
}

/* When the last input could be on the site, if every maker ended at its own bound and on this very site. */
static int64_t soonest_inputs_us(const struct dag *dag, size_t task, size_t site, const int64_t *ends_us)
{
    int64_t last = 0;
    for (size_t i = 0; i < dag->tasks[task].inputs_count; i++) {
        size_t file = dag->tasks[task].inputs[i], count = 0;
        int64_t maker = dag->files[file].maker, soonest = maker == DAG_NO_TASK ? NEVER : ends_us[maker];
        const struct dag_copy *copies =
            maker == DAG_NO_TASK ? task_graph_copies(&dag->files[file], &count) : NULL;
        for (size_t c = 0; c < count; c++)
            soonest = min64(soonest, profile_end(copies[c].ready_us,
                                                 task_graph_crossing_us(dag, file, copies[c].site, site)));
        last = max64(last, soonest);
    }
    return last;
}

/* Finds mean run times and the lower bound: the longest chain at best, or all work on all cores. */
static bool weigh_tasks(struct task_graph *graph, struct pool *pool, struct error *error)
{
    const struct dag *dag = graph->dag;
    int64_t *ends_us = pool_alloc(pool, graph->count, sizeof *ends_us);
    double work = 0, power = 0;
    for (size_t site = 0; site < dag->sites_count; site++) {
        power += (double)dag->sites[site].cores * dag->sites[site].speed;
        graph->cores += dag->sites[site].cores;
    }
    for (size_t i = 0; i < graph->count; i++) {
        size_t task = graph->by_depth[i];
        double total_us = 0, takers = 0, least_work = INFINITY;
        ends_us[task] = NEVER;
        for (size_t site = 0; site < dag->sites_count; site++) {
            int64_t run_us = task_graph_run_us(dag, task, site);
            if (run_us == NEVER)
                continue;
            int64_t start_us =
                profile_end(soonest_inputs_us(dag, task, site, ends_us), dag->sites[site].queue_wait_us);
            ends_us[task] = min64(ends_us[task], profile_end(start_us, run_us));
            least_work = fmin(least_work, (double)run_us * dag->sites[site].speed);
            total_us += (double)run_us;
            takers++;
        }
        if (takers == 0)
            return error_set(error, EXIT_BAD_INPUT,
                             "no site can take task '%s', which needs %lld cores; add a larger site",
                             dag->tasks[task].name, (long long)dag->tasks[task].cores);
        graph->vertices[task].mean_run_us = total_us / takers;
        graph->lower_bound_us = max64(graph->lower_bound_us, ends_us[task]);
        work += least_work * (double)dag->tasks[task].cores;
    }
    if (graph->count)
        graph->lower_bound_us = max64(graph->lower_bound_us, rounded_us(floor(work / power)));
    return true;
}

/* Over all pairs of different sites. The slower one sets the pace, so sorting saves a walk over the pairs. */
static double mean_us_per_byte(const struct dag *dag, struct pool *pool)
{
    size_t count = dag->sites_count;
    struct keyed *links = pool_alloc(pool, count, sizeof *links);
    for (size_t site = 0; site < count; site++)
        links[site].key = dag->sites[site].bytes_per_second;
    qsort(links, count, sizeof *links, compare_keyed);
    double mean = 0, pairs = (double)count * ((double)count - 1) / 2;
    for (size_t i = 0; i + 1 < count; i++)
        mean += (double)(count - 1 - i) / pairs * SECOND / links[i].key;
    return mean;
}

static void rank_tasks(struct task_graph *graph, struct pool *pool)
{
    const struct dag *dag = graph->dag;
    double us_per_byte = mean_us_per_byte(dag, pool), wait_us = 0;
    for (size_t site = 0; site < dag->sites_count; site++)
        wait_us += (double)dag->sites[site].queue_wait_us / (double)dag->sites_count;
    double *keys = pool_alloc(pool, graph->count, sizeof *keys);
    for (size_t i = graph->count; i-- > 0;) {
        size_t task = graph->by_depth[i];
        double rank_us = graph->vertices[task].rank_us += graph->vertices[task].mean_run_us;
        keys[task] = -round(rank_us); /* or rounding errors would decide between equals */
        for (size_t n = 0; n < dag->tasks[task].inputs_count; n++) {
            const struct dag_file *file = &dag->files[dag->tasks[task].inputs[n]];
            if (file->maker != DAG_NO_TASK) {
                double *tail_us = &graph->vertices[file->maker].rank_us;
                *tail_us = fmax(*tail_us, (double)file->bytes * us_per_byte + wait_us + rank_us);
            }
        }
    }
    size_t *order = task_graph_sorted(graph, keys);
    graph->by_rank = pool_copy(pool, order, graph->count, sizeof *order);
    free(order);
}

bool task_graph_derive(struct task_graph *graph, const struct dag *dag, struct pool *pool,
                       struct error *error)
{
    *graph = (struct task_graph){.dag = dag, .count = dag->tasks_count};
    graph->vertices = pool_alloc(pool, graph->count, sizeof *graph->vertices);
    link_tasks(graph, pool);
    if (!order_by_depth(graph, pool, error) || !weigh_tasks(graph, pool, error))
        return false;
    rank_tasks(graph, pool);
    return true;
}

/* The least depth at which a barrier leaves this task before it. Down to its nearest children it runs beside
 * other tasks, and there too unless every task of that depth is its child. */
static size_t first_clear_depth(const struct task_graph *graph, const size_t *widths, size_t task)
{
    const struct task_list *children = &graph->vertices[task].children;
    size_t nearest = graph->count, at_nearest = 0;
    for (size_t i = 0; i < children->count; i++) {
        size_t depth = graph->vertices[children->at[i]].depth;
        at_nearest = depth < nearest ? 1 : at_nearest + (depth == nearest);
        nearest = depth < nearest ? depth : nearest;
    }
    return children->count && at_nearest == widths[nearest] ? nearest : nearest + 1;
}

bool *task_graph_barriers(const struct task_graph *graph, struct pool *pool)
{
    bool *is_barrier = pool_alloc(pool, graph->count, sizeof *is_barrier);
    size_t *widths = pool_alloc(pool, graph->count, sizeof *widths), clear_from = 1;
    for (size_t task = 0; task < graph->count; task++)
        widths[graph->vertices[task].depth]++;
    for (size_t place = 0; place < graph->count; place++) {
        size_t task = graph->by_depth[place], own = first_clear_depth(graph, widths, task);
        is_barrier[place] = graph->vertices[task].depth >= clear_from;
        clear_from = own > clear_from ? own : clear_from;
    }
    return is_barrier;
}

static size_t word_count(const struct frontier *frontier)
{
    return frontier->count / WORD_BITS + 1;
}

void frontier_init(struct frontier *frontier, const size_t *order, size_t count, struct pool *pool)
{
    *frontier =
        (struct frontier){.order = order, .count = count, .places = pool_alloc(pool, count, sizeof(size_t))};
    frontier->bits = pool_alloc(pool, word_count(frontier), sizeof *frontier->bits);
    for (size_t i = 0; i < count; i++)
        frontier->places[order[i]] = i;
}

void frontier_clear(struct frontier *frontier)
{
    memset(frontier->bits, 0, word_count(frontier) * sizeof *frontier->bits);
}

static bool has_place(const struct frontier *frontier, size_t place)
{
    return frontier->bits[place / WORD_BITS] >> place % WORD_BITS & 1;
}

void frontier_add(struct frontier *frontier, size_t task)
{
    size_t place = frontier->places[task];
    assert(!has_place(frontier, place));
    frontier->bits[place / WORD_BITS] |= UINT64_C(1) << place % WORD_BITS;
}

void frontier_remove(struct frontier *frontier, size_t task)
{
    size_t place = frontier->places[task];
    assert(has_place(frontier, place));
    frontier->bits[place / WORD_BITS] &= ~(UINT64_C(1) << place % WORD_BITS);
}

static size_t member_from(const struct frontier *frontier, size_t place)
{
    uint64_t mask = UINT64_MAX << place % WORD_BITS;
    for (size_t word = place / WORD_BITS; word < word_count(frontier); word++, mask = UINT64_MAX)
        if (frontier->bits[word] & mask)
            return frontier->order[word * WORD_BITS + (size_t)__builtin_ctzll(frontier->bits[word] & mask)];
    return FRONTIER_END;
}

size_t frontier_first(const struct frontier *frontier)
{
    return member_from(frontier, 0);
}

size_t frontier_after(const struct frontier *frontier, size_t task)
{
    return member_from(frontier, frontier->places[task] + 1);
}
