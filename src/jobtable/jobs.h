/* The job table, which every member keeps in memory and on disk. Only a root changes a record, and only
 * through transitions.h. */
#pragma once

#include "archive/history.h"
#include "jobtable/accounting.h"
#include "jobtable/spec.h"
#include "tree/peers.h"

/* A job's place in the root's queue. */
struct queue_entry {
    int64_t cores;        /* that it has; 0 while it waits */
    int64_t memory;       /* that it has */
    int64_t least_memory; /* that it needs, once what it had has proved too little; else 0 */
    int64_t until;        /* the end of its lease or turn */
    int64_t start;        /* as planned, or NEVER; 0 before the first plan */
    int64_t resumes_at;   /* when it is expected to go on after a loan of desktops; else 0 */
    bool is_replenished;  /* other nodes can take the place of any that it loses */
    bool is_leased, is_stalled;
    bool is_over_limit;    /* its owner may hold no more cores */
    bool is_urgent;        /* a plan has had it miss its deadline */
    int64_t served_at;     /* when it last had nodes */
    int64_t unstuck_at;    /* when it was last not stuck on its nodes */
    int64_t stalled_until; /* it could not start, and leaves its nodes to others until then */
    int64_t intent;        /* of its record; a new one ends a stall */
    int64_t useful_cores;  /* the most that an elastic job can use; 0 for no limit */
    int64_t size_at;       /* when that is worked out again */
    int64_t offer_at;      /* when it is offered to other zones, as its own cannot run it; else 0 */
};

/* What a simulation's coordinator tells the root's other parts. */
struct job_activity {
    bool has_coordinator, has_attempt, has_rate;
    int64_t saving_step;  /* with an attempt: of the checkpoint under way, or -1 */
    int64_t expected_end; /* at the latest, of a job with cores but no time limit; else 0 */
};

/* The cores that a job holds, and when it was last charged for them. */
struct core_meter {
    int64_t cores, read_at;
};

/* What the root has last logged of a job's wait and of its pace. */
struct job_trace {
    int64_t waits_since, wait_look_at;
    uint64_t wait_hash; /* of the reason */
    int64_t paced_at, paced_step;
    double step_us;
};

struct job_entry {
    const struct job_record *record; /* its address never changes; what it points at may, with any change */
    struct spec *spec;               /* NULL until it has arrived, and once the job is forgotten */

    /* What only the root uses. */
    int64_t held_until;       /* it must stand still, to take a new spec */
    int64_t watched_until;    /* somebody looks at its checkpoints */
    int64_t incomplete_since; /* when its newest checkpoint was found to have a hole; else 0 */
    int64_t stable_copy_step, stable_copy_at; /* the checkpoint last chosen for stable nodes, and when */
    struct queue_entry queue_entry;
    struct job_activity activity;
    bool has_awaited_nodes; /* by --min-nodes, under this root */
    struct core_meter meter;
    struct job_trace trace;
    bool needs_input;
    bool has_commands;     /* a flow competes for nodes only while some run or are ready */
    size_t next_command;   /* the first of those that waits, counted from 1; else 0 */
    int64_t cores_wanted;  /* by all of them */
    int64_t command_cores; /* that they compute on now */
    char *note;            /* for its latest submitter */
};

typedef VEC(struct job_entry *) job_list;

struct jobs {
    struct peers *peers;
    job_list all;
    struct map by_key, by_dataset;
    VEC(struct spec *) recalled; /* specs from disk that no record has claimed yet */
    struct accounting accounting;
    struct history history;
    int64_t sweep_at;  /* for forgotten records */
    const char *asker; /* of the request that the root is handling; else NULL */
    bool has_new_spec; /* some job's was set or dropped; the node clears this when it has followed */
    bool has_news;     /* a peer's record was taken; the root clears this */
};

struct job_entry *jobs_find(const struct jobs *jobs, uint64_t job_key);
/* The jobs that store their arrays there, forgotten ones too. Valid until a job is added. */
job_list jobs_of_dataset(const struct jobs *jobs, uint64_t dataset);
/* As record_spoils, for any job with these numbers. */
bool jobs_spoil(const struct jobs *jobs, uint64_t identity, uint64_t dataset);
bool jobs_any_active(const struct jobs *jobs);
/* How far a job of this dataset is known to get without being stopped by `until` or a NaN. It may start from
 * no later checkpoint. `until_unmet_to` is what is known of `until` besides. */
int64_t jobs_known_reach(const struct jobs *jobs, uint64_t dataset, const struct job *job,
                         int64_t until_unmet_to);
/* The step that `start` carries on from; else 0. */
int64_t jobs_first_step(const struct job_entry *entry);
/* Over all of its attempts. */
double jobs_mean_step_us(const struct job_entry *entry);
