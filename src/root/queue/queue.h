/* The live queue: it puts the grid to the scheduler in src/sched, and carries out the plan.
 *
 *   queue.c        keeps the accounts and the time limits, and allocates the nodes
 *   model.c  describes nodes, jobs and reservations to the scheduler
 *   sizing.c   works out how many cores an elastic job can use
 *   requests.c   admits jobs, takes reservations and settings, and says what a job waits for */
#pragma once

#include "root/root.h"
#include "sched/batch/share.h"

struct queue_model {
    struct share_grid grid;
    struct pool pool;
    VEC(struct job_entry *) entries; /* as the grid's jobs */
    id_list nodes;                   /* as its hosts */
    VEC(const char *) zones;         /* zone 1 is the first */
    int64_t cores, memory;
    int64_t lasting_cores; /* of the nodes that are not expected to go */
};

/* When a node is expected to lend its devices, by its forecast and its --leave-at. */
struct stay {
    int64_t from, until;
    int64_t back_at; /* after `until` */
};

/* queue.c. It runs after every report and command, and twice a second. */
void queue_advance(struct root *root);
/* Whether the job competes for nodes. */
bool queue_holds(const struct job_entry *entry);

/* model.c */
/* From the wall clock to the cores'. */
int64_t queue_time_of(const struct root *root, int64_t ms);
/* Of a node that has reported. */
struct stay queue_stay(const struct root *root, uint64_t node);
/* The cell updates a second that the node is expected to lend over the next hour. */
double queue_free_power(const struct root *root, uint64_t node);
/* Of every owner who has an account or a job, in the pool. Targets and shares are among the owners who have
 * jobs, if any has. */
struct standing *queue_standings(struct root *root, struct pool *pool, size_t *count);
/* Whether a job that has not run yet would miss its deadline if it started then. */
bool queue_is_late(const struct root *root, const struct job_entry *entry, int64_t start);
/* `newcomer` may be NULL; else it is not in the job table, and becomes the last job. */
void queue_model_make(struct queue_model *model, struct root *root, struct job_entry *newcomer);
struct share_reservation queue_model_reservation(const struct root *root,
                                                 const struct reservation *reservation);
struct job_entry *queue_model_entry(const struct queue_model *model, const struct share_job *job);
void queue_model_free(struct queue_model *model);

/* sizing.c. Sets `useful_cores` where that is due, and returns whether any has changed. */
bool queue_size_jobs(struct root *root, struct queue_model *model);

/* requests.c */
/* Binds the job to the zone that now makes the best offer, if any is within its budget. */
void queue_offer_again(struct root *root, struct queue_model *model, struct share_job *job);
/* Fills in a new job's zones and price, or refuses it. The texts live in the pool. */
bool queue_admit(struct root *root, const struct submit *submit, struct spec *spec, struct terms *terms,
                 struct pool *pool, struct error *error);
/* As root_submit. */
bool queue_answer(struct root *root, const struct queue_request *request, struct pool *pool,
                  struct queue_report *report, struct error *error);
/* Adds the planned start, and the reason. */
void queue_explain(const struct root *root, const struct job_entry *entry, struct job_status *status,
                   struct pool *pool);
