#include "model/flow_workload.h"

#include "base/units.h"

#include <inttypes.h>

enum { MOST_PIECES = 3 };

/* One file in `stored_one_in` is too large to travel inline. */
static struct blob make_blob(uint64_t content, int64_t stored_one_in, struct pool *pool)
{
    struct random random = {content};
    struct blob blob = {.high = content, .low = random_next(&random), .size = sizeof content};
    if (random_below(&random, stored_one_in))
        blob.data =
            (struct bytes){.data = pool_copy(pool, &content, 1, sizeof content), .size = sizeof content};
    else
        blob.size = BLOB_INLINE_BYTES + 1 + random_below(&random, (int64_t)MOST_PIECES * BLOB_PIECE_BYTES);
    return blob;
}

static uint64_t hash_input(uint64_t hash, const char *path, const struct blob *blob)
{
    return hash_pair(hash, hash_pair(hash_text(path), blob_hash(blob)));
}

static uint64_t computation_key(const struct flow_task *task, uint64_t inputs, uint64_t outputs)
{
    return hash_pair(hash_pair(hash_text(task->name), hash_text(task->run)), hash_pair(inputs, outputs));
}

struct computation *flow_workloads_find(const struct flow_workloads *workloads,
                                        const struct task_order *order)
{
    uint64_t inputs = 0, outputs = 0;
    for (size_t i = 0; i < order->inputs_count; i++)
        inputs = hash_input(inputs, order->inputs[i].path, &order->inputs[i].blob);
    for (size_t i = 0; i < order->outputs_count; i++)
        outputs = hash_pair(outputs, hash_text(order->outputs[i]));
    return map_get(&workloads->computations, computation_key(&order->task, inputs, outputs));
}

static struct computation *add_computation(struct flow_workloads *workloads,
                                           const struct flow_workload *workload, size_t index)
{
    const struct task_recipe *recipe = &workload->recipe.tasks[index];
    const struct flow_task *task = &workload->flow.tasks[index];
    const struct flow_file *files = workload->flow.files;
    uint64_t inputs = 0, outputs = 0;
    for (size_t i = 0; i < task->inputs_count; i++)
        inputs = hash_input(inputs, files[task->inputs[i]].path, &workload->contents[task->inputs[i]]);
    for (size_t i = 0; i < task->outputs_count; i++)
        outputs = hash_pair(outputs, hash_text(files[task->outputs[i]].path));
    uint64_t key = computation_key(task, inputs, outputs);
    struct computation *computation = map_get(&workloads->computations, key);
    if (computation)
        return computation;
    computation = pool_alloc(&workloads->pool, 1, sizeof *computation);
    *computation = (struct computation){.name = task->name,
                                        .run_us = recipe->run_us,
                                        .failures_left = recipe->failures,
                                        .log = make_blob(key, 5, &workloads->pool)};
    uint64_t result = hash_pair(hash_pair(inputs, outputs), (uint64_t)recipe->effect);
    for (size_t i = 0; i < task->outputs_count; i++)
        computation->outputs[i] = make_blob(hash_pair(result, i), 2, &workloads->pool);
    map_put(&workloads->computations, key, computation);
    return computation;
}

static int64_t add_file(struct flow *flow, int64_t maker, struct pool *pool)
{
    flow->files[flow->files_count] =
        (struct flow_file){.path = pool_format(pool, "f%zu", flow->files_count), .maker = maker};
    return (int64_t)flow->files_count++;
}

static void add_task(struct flow_workloads *workloads, struct flow_workload *workload)
{
    struct pool *pool = &workloads->pool;
    struct flow *flow = &workload->flow;
    size_t index = flow->tasks_count++;
    const struct task_recipe *recipe = &workload->recipe.tasks[index];
    struct flow_task *task = &flow->tasks[index];
    *task = (struct flow_task){.name = pool_format(pool, "%s-t%zu", flow->name, index),
                               .run = pool_format(pool, "work %" PRId64 " %" PRId64 " %" PRId64 " # %" PRId64,
                                                  recipe->run_us, recipe->failures, recipe->effect,
                                                  recipe->comment),
                               .job = "",
                               .inputs = pool_alloc(pool, flow->files_count, sizeof *task->inputs),
                               .outputs = pool_alloc(pool, RECIPE_OUTPUTS, sizeof *task->outputs),
                               .cores = recipe->cores,
                               .gpus = recipe->gpus,
                               .zone = recipe->zone,
                               .time_us = recipe->limit_us,
                               .retries = recipe->retries,
                               .family = (int64_t)index};
    bool can_succeed =
        recipe->failures != FAILS_ALWAYS && (!recipe->limit_us || recipe->run_us <= recipe->limit_us);
    for (size_t f = 0; f < flow->files_count; f++) {
        if (!(recipe->inputs >> f & 1))
            continue;
        task->inputs[task->inputs_count++] = (int64_t)f;
        can_succeed &= flow->files[f].maker == FLOW_NO_MAKER || workload->can_succeed[flow->files[f].maker];
    }
    while (task->outputs_count < recipe->outputs_count)
        task->outputs[task->outputs_count++] = add_file(flow, (int64_t)index, pool);
    workload->can_succeed[index] = can_succeed;
    workload->computations[index] = add_computation(workloads, workload, index);
    for (size_t i = 0; i < task->outputs_count; i++)
        workload->contents[task->outputs[i]] = workload->computations[index]->outputs[i];
}

const struct flow_workload *flow_workloads_add(struct flow_workloads *workloads,
                                               const struct flow_recipe *recipe)
{
    struct pool *pool = &workloads->pool;
    struct flow_workload *workload = pool_alloc(pool, 1, sizeof *workload);
    struct flow *flow = &workload->flow;
    workload->recipe = *recipe;
    *flow = (struct flow){.name = pool_format(pool, "flow%" PRIu64, recipe->identity),
                          .identity = recipe->identity,
                          .policy = recipe->policy,
                          .tasks = pool_alloc(pool, RECIPE_TASKS, sizeof *flow->tasks),
                          .files = pool_alloc(pool, RECIPE_FILES, sizeof *flow->files)};
    for (size_t f = 0; f < RECIPE_SOURCES; f++) {
        uint64_t content = hash_pair(hash_pair(recipe->identity, f), (uint64_t)recipe->source_versions[f]);
        add_file(flow, FLOW_NO_MAKER, pool);
        flow->files[f].blob = workload->contents[f] = make_blob(content, 2, pool);
    }
    while (flow->tasks_count < recipe->tasks_count)
        add_task(workloads, workload);
    struct job outline = flow_outline(flow);
    workload->identity = job_identity(&outline);
    workload->spec = codec_encode(&flow_codec, flow);
    workload->spec_hash = hash_bytes(workload->spec->data, workload->spec->size);
    vec_push(&workloads->all, workload);
    return workload;
}

void flow_workloads_free(struct flow_workloads *workloads)
{
    vec_each (workload, &workloads->all)
        buf_unref((*workload)->spec);
    vec_free(&workloads->all);
    map_free(&workloads->computations);
    pool_free(&workloads->pool);
}

int64_t flow_workload_task(const struct flow_workload *workload, const struct computation *computation)
{
    for (size_t t = 0; t < workload->flow.tasks_count; t++)
        if (workload->computations[t] == computation)
            return (int64_t)t;
    return -1;
}
