/* The simulated flow, and the files that its tasks must make. A file's content follows from its maker's
 * command and inputs, so a digest shows any input that was stale or another's. */
#pragma once

#include "base/map.h"
#include "proto/tasks.h"

enum {
    RECIPE_TASKS = 16,
    RECIPE_SOURCES = 3, /* files with no maker; they come first */
    RECIPE_OUTPUTS = 2, /* of one task */
    RECIPE_FILES = RECIPE_SOURCES + RECIPE_TASKS * RECIPE_OUTPUTS,
    FAILS_ALWAYS = -1,
};

struct task_recipe {
    uint64_t inputs; /* a bit for each file; only those of earlier tasks */
    size_t outputs_count;
    int64_t cores, gpus, retries, limit_us;
    const char *zone;
    /* These make up its command. */
    int64_t run_us;
    int64_t failures; /* of its first attempts, or FAILS_ALWAYS */
    int64_t effect;   /* changes its outputs */
    int64_t comment;  /* does not */
};

struct flow_recipe {
    uint64_t identity;
    const char *policy;
    int64_t source_versions[RECIPE_SOURCES];
    struct task_recipe tasks[RECIPE_TASKS];
    size_t tasks_count;
};

/* One command on one set of inputs. All versions of a flow that have it share it. */
struct computation {
    const char *name;
    int64_t run_us;
    int64_t failures_left; /* or FAILS_ALWAYS */
    struct blob outputs[RECIPE_OUTPUTS], log;
};

/* One version of a flow. */
struct flow_workload {
    struct flow_recipe recipe;
    struct flow flow;
    struct buf *spec;
    uint64_t spec_hash, identity;
    struct blob contents[RECIPE_FILES];
    struct computation *computations[RECIPE_TASKS];
    bool can_succeed[RECIPE_TASKS]; /* and so can all that it depends on */
};

/* Starts zeroed. */
struct flow_workloads {
    struct pool pool;
    VEC(struct flow_workload *) all;
    struct map computations;
};

/* It lasts as long as the set. */
const struct flow_workload *flow_workloads_add(struct flow_workloads *workloads,
                                               const struct flow_recipe *recipe);
void flow_workloads_free(struct flow_workloads *workloads);
/* NULL unless some version of a flow has this command, with these inputs and outputs. */
struct computation *flow_workloads_find(const struct flow_workloads *workloads,
                                        const struct task_order *order);

/* The task that does this computation; -1 if none does. */
int64_t flow_workload_task(const struct flow_workload *workload, const struct computation *computation);

static inline uint64_t blob_hash(const struct blob *blob)
{
    return codec_hash(&blob_codec, blob);
}
