/* The grid as the scheduler in src/sched/batch sees it: nodes as hosts, jobs with their priorities, and
 * reservations. */
#pragma once

#include "root/state/grid.h"
#include "sched/batch/share.h"

struct queue_model {
    struct share_grid grid;
    struct pool pool;
    VEC(struct job_entry *) entries; /* as the grid's jobs */
    id_list nodes;                   /* that have hosts; node 1 is the first */
    seat_list parts;                 /* as its hosts: what each is of its node */
    VEC(size_t) first_hosts;         /* of each node, and one past the last */
    VEC(const char *) zones;         /* zone 1 is the first */
    int64_t cores, gpus;
    int64_t memory; /* for one job that has everything */
    int64_t divisible_nodes;
    int64_t lasting_cores; /* of the nodes that are not expected to go */
};

/* Whether the job competes for nodes. */
bool queue_holds(const struct job_entry *entry);
/* Of every owner who has an account or a job, in the pool. Targets and shares are among the owners who have
 * jobs, if any has. */
struct standing *queue_standings(struct grid *grid, struct pool *pool, size_t *count);
/* Whether a job that has not run yet would miss its deadline if it started then. */
bool queue_is_late(const struct grid *grid, const struct job_entry *entry, int64_t start);
/* `newcomer` may be NULL; else it is not in the job table, and becomes the last job. A new root,
 * which has not planned yet, takes the jobs that run as it finds them. */
void queue_model_make(struct queue_model *model, struct grid *grid, bool has_planned,
                      struct job_entry *newcomer);
struct share_reservation queue_model_reservation(const struct grid *grid,
                                                 const struct reservation *reservation);
struct job_entry *queue_model_entry(const struct queue_model *model, const struct share_job *job);
void queue_model_free(struct queue_model *model);
