/* What the planners are given and what they answer: tasks that are linked by files, sites of unequal speed,
 * bandwidth and queue wait, and a plan. Time counts in microseconds from now.
 * A task starts once its files have arrived, the site's queue wait has passed and its cores are free. */
#pragma once

#include "base/units.h"

enum { DAG_NO_TASK = -1 };
/* A gigabit a second, for a site whose bandwidth nobody has given or measured. */
#define DAG_USUAL_BYTES_PER_SECOND 125e6

/* Cores that other work holds, such as a task that is running already. */
struct dag_hold {
    int64_t from_us, until_us, cores; /* until_us may be NEVER, for a site that will leave */
};

/* A cluster, or one machine: whatever holds all the cores of a task. */
struct dag_site {
    int64_t cores;
    double speed; /* a task takes its run_us / speed */
    int64_t queue_wait_us;
    double bytes_per_second; /* a file crosses at the lower figure of its two sites */
    bool shared_link;        /* one transfer at a time, in or out */
    const struct dag_hold *holds;
    size_t holds_count;
};

struct dag_copy {
    size_t site;
    int64_t ready_us;
};

struct dag_file {
    int64_t bytes;
    int64_t maker; /* a task, or DAG_NO_TASK */
    /* Where a file without a maker is, or will be. With no copy, it is on the first site now. */
    const struct dag_copy *copies;
    size_t copies_count;
};

struct dag_task {
    const char *name; /* for errors */
    int64_t cores, run_us;
    const int64_t *site_run_us; /* NULL, or a run time for each site, with NEVER where the task may not run */
    const size_t *inputs;       /* files; an empty file stands for a dependency without data */
    size_t inputs_count;
};

struct dag {
    const struct dag_site *sites;
    const struct dag_file *files;
    const struct dag_task *tasks;
    size_t sites_count, files_count, tasks_count;
};

enum planner {
    PLANNER_SHORTEST, /* tries as many of the others as the effort allows, and keeps the shortest plan */
    PLANNER_HEFT,
    PLANNER_BACKFILL,
    PLANNER_GRAPHENE,
    PLANNER_SPEAR,
};

struct dag_slot {
    size_t site;
    int64_t start_us, end_us;
};

struct dag_transfer {
    size_t file, from, to;
    int64_t start_us, end_us;
};

struct dag_plan {
    enum planner planner;   /* the one that made it */
    struct dag_slot *slots; /* one for each task */
    int64_t makespan_us, lower_bound_us;
    struct dag_transfer *transfers; /* only those that hold a shared link */
    size_t transfers_count;
};
