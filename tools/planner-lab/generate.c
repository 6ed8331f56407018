#include "generate.h"

#include "base/random.h"

#include <math.h>

enum { MOST_PARENTS = 3, SHARED_INPUTS = 2 };

struct generator {
    struct random random;
    struct pool *pool;
    enum shape shape;
    struct dag_task *tasks;
    struct dag_file *files; /* task t makes file t; the shared inputs follow */
    size_t count, made;
    int64_t most_cores;
    double typical_bytes;
};

/* Tasks [first, first + count). */
struct stage {
    size_t first, count;
};

const char *generate_shape_name(enum shape shape)
{
    return (const char *const[]){"layers", "fork-join", "pipelines", "wide tasks"}[shape];
}

static double log_uniform(struct generator *g, double low, double high)
{
    return low * pow(high / low, random_unit(&g->random));
}

static size_t between(struct generator *g, size_t low, size_t high)
{
    return low + (size_t)random_below(&g->random, (int64_t)(high - low + 1));
}

static void add_sites(struct generator *g, struct dag *dag)
{
    dag->sites_count = between(g, 2, 4);
    struct dag_site *sites = pool_alloc(g->pool, dag->sites_count, sizeof *sites);
    for (size_t i = 0; i < dag->sites_count; i++) {
        sites[i].cores = (int64_t)between(g, 2, 8);
        sites[i].speed = log_uniform(g, 0.4, 2.5);
        sites[i].queue_wait_us = i ? (int64_t)log_uniform(g, 0.3 * SECOND, 20.0 * SECOND) : 0;
        sites[i].bytes_per_second = log_uniform(g, 10e6, 200e6);
        sites[i].shared_link = between(g, 1, 8) == 1;
        g->most_cores = max64(g->most_cores, sites[i].cores);
    }
    dag->sites = sites;
}

static void link_task(struct generator *g, struct dag_task *task, size_t index, struct stage stage,
                      struct stage above)
{
    bool gathers = stage.count == 1 && g->shape != SHAPE_LAYERS && g->shape != SHAPE_WIDE;
    size_t *inputs = pool_alloc(g->pool, gathers ? above.count + 1 : MOST_PARENTS, sizeof *inputs), count = 0;
    if (!above.count) {
        inputs[count++] = g->count + between(g, 0, SHARED_INPUTS - 1);
    } else if (gathers) {
        for (; count < above.count; count++)
            inputs[count] = above.first + count;
    } else if (g->shape == SHAPE_PIPELINES) {
        inputs[count++] = above.first + index % above.count;
    } else {
        for (size_t wanted = between(g, 1, MOST_PARENTS), at = 0; count < wanted && at < above.count; at++) {
            at = between(g, at, above.count - 1);
            inputs[count++] = above.first + at;
        }
    }
    task->inputs = inputs;
    task->inputs_count = count;
}

static struct stage add_stage(struct generator *g, size_t width, struct stage above)
{
    struct stage stage = {.first = g->made,
                          .count = (size_t)min64((int64_t)width, (int64_t)(g->count - g->made))};
    double run_us = log_uniform(g, 2.0 * SECOND, 200.0 * SECOND), spread = log_uniform(g, 1.05, 5);
    double bytes = g->typical_bytes * log_uniform(g, 0.1, 10);
    for (size_t i = 0; i < stage.count; i++, g->made++) {
        struct dag_task *task = &g->tasks[g->made];
        task->name = pool_format(g->pool, "t%zu", g->made);
        task->run_us = (int64_t)(run_us * log_uniform(g, 1 / spread, spread));
        task->cores = g->shape == SHAPE_WIDE ? (int64_t)log_uniform(g, 1, (double)g->most_cores + 1) : 1;
        g->files[g->made].bytes = (int64_t)(bytes * log_uniform(g, 0.5, 2));
        g->files[g->made].maker = (int64_t)g->made;
        link_task(g, task, i, stage, above);
    }
    return stage;
}

static void add_tasks(struct generator *g)
{
    size_t chains = (g->count - 1) / between(g, 2, 5) + 1;
    struct stage last = {0}, before = {0};
    for (size_t depth = 0; g->made < g->count; depth++) {
        size_t width = between(g, 1, g->count / 3 + 1), left = g->count - g->made;
        struct stage above = last;
        if (g->shape == SHAPE_FORK_JOIN)
            width = depth % 2 ? 1 : width + 1;
        else if (g->shape == SHAPE_PIPELINES)
            width = left == 1 ? 1 : (size_t)min64((int64_t)chains, (int64_t)left - 1);
        else
            above = (struct stage){.first = before.first, .count = before.count + last.count};
        before = last;
        last = add_stage(g, width, above);
    }
}

void generate_sites(struct dag *dag, uint64_t seed, struct pool *pool)
{
    add_sites(&(struct generator){.random = {hash_pair(seed, SHAPE_COUNT)}, .pool = pool}, dag);
}

struct dag generate_dag(enum shape shape, size_t tasks, uint64_t seed, struct pool *pool)
{
    struct generator g = {.random = {hash_pair(seed, shape)}, .pool = pool, .shape = shape, .count = tasks};
    g.tasks = pool_alloc(pool, tasks, sizeof *g.tasks);
    g.files = pool_alloc(pool, tasks + SHARED_INPUTS, sizeof *g.files);
    g.typical_bytes = log_uniform(&g, 1e6, 1e9);
    struct dag dag = {
        .tasks = g.tasks, .tasks_count = tasks, .files = g.files, .files_count = tasks + SHARED_INPUTS};
    add_sites(&g, &dag);
    for (size_t i = tasks; i < dag.files_count; i++)
        g.files[i] = (struct dag_file){.bytes = (int64_t)g.typical_bytes, .maker = DAG_NO_TASK};
    add_tasks(&g);
    return dag;
}
