/* Reads a sites file: the clusters that `gridctl replay` plans on, and that `gridctl pilot` sends pilots to.
 */
#pragma once

#include "sched/dag/plan.h"

struct words {
    const char **at;
    size_t count;
};

/* A text that was left out is NULL. Paths are the cluster's own. */
struct site_slurm {
    const char *partition, *account, *ssh;
    const char *conf;     /* slurm.conf, for a cluster that is not the default one */
    const char *gridnode; /* the program */
    const char *key;      /* a key file that is there already */
    const char *folder;   /* for logs */
    const char *join;     /* the grid's address, as the cluster sees it */
    int64_t pilot_cores;
    int64_t time_us, margin_us; /* a pilot's time limit, and how long before it the pilot leaves */
    bool allow_commands;
    struct words sbatch_options, node_options;
};

struct site {
    const char *name;
    const struct site_slurm *slurm; /* NULL for a site that gets no pilots */
};

struct sites {
    size_t count;
    struct site *at;
    struct dag_site *costs; /* in the same order */
};

/* From a pilot's start until it has left. */
static inline int64_t site_pilot_life_us(const struct site *site)
{
    return site->slurm->time_us - site->slurm->margin_us;
}

/* The result lives in the pool. */
bool sites_read(const char *path, struct pool *pool, struct sites *sites, struct error *error);
