/* The hosts, jobs and reservations that share_plan works on, and the free cores over time that follow from
 * them. */
#pragma once

#include "sched/batch/backfill.h"

/* The cores that one owner's jobs may hold together. */
struct share_allowance {
    int64_t most;
    int64_t held, promised, elastic_jobs; /* under this plan */
};

/* What a flow's next command needs on one node. It has no cores if there is none. */
struct share_command {
    int64_t cores, memory, gpus;
    size_t zone;
};

struct share_job {
    int64_t cores; /* 0 for an elastic job */
    int64_t memory, gpus;
    int64_t node_memory; /* that it needs besides, on each node that it may have to share */
    struct share_command command;
    struct share_allowance *allowance; /* NULL if there is no limit */
    int64_t length;                    /* of the lease that it asks for; an elastic job's turn */
    int64_t settle;                    /* how long a desktop must stay to be worth moving onto */
    int64_t useful_cores; /* an elastic job gets more only where no other can use them; 0 for no limit */
    double priority;
    double weight; /* its part among the elastic jobs */
    int64_t arrival;
    uint64_t owner;
    size_t zone, home;    /* where it must run, and where it would rather; 0 for anywhere */
    bool insists_on_zone; /* its user has named it */
    bool has_commands;    /* it can use only hosts that run them */
    bool needs_sandbox;
    bool has_deadline;      /* it keeps its planned slot, and takes no part of it early */
    bool needs_whole_lease; /* it is not planned at all if its hosts go before it would end */
    bool is_stalled;        /* it could not start, and gets hosts only while no other job has any */
    int64_t expected_end;   /* if that is known to be before its lease ends; else 0 */

    /* Each goes in as the last plan left it. */
    int64_t until;      /* the end of its lease or turn, if it has hosts */
    int64_t start;      /* as planned: `now` if it has hosts, PROFILE_NEVER if there is no plan for it */
    int64_t resumes_at; /* if its lease is a loan of desktops: the slot that was planned for it; else 0 */

    /* What it holds under this plan. */
    int64_t held_cores, held_memory, held_gpus;
    int64_t pinned_cores;   /* of those, what an elastic job cannot do without */
    bool is_over_limit;     /* it waits for its allowance */
    int64_t reserved_cores; /* its owner's, now */
};

/* The least part of a node that a job can have: mostly one thread. */
struct share_host {
    int64_t cores, memory; /* the cores are above 0 */
    int64_t gpus;
    size_t node;     /* the same for neighbours that are parts of one node; 0 if it is a node by itself */
    int64_t reserve; /* of the memory, what each simulation on the node loses to its worker */
    int64_t node_cores, command_cores, command_memory; /* of the whole node */
    double power;
    double price;        /* of a core for a unit of time */
    size_t zone;         /* from 1 */
    int64_t from, until; /* when it is expected to be there; it gets no job before `from` */
    bool is_server, runs_commands;
    bool lacks_sandbox;
    struct share_job *was; /* whom it has served so far */
    bool is_busy;          /* with a command of that job, which another would have to wait for */

    struct share_job *job; /* the answer */
    bool is_reserved;
    bool is_pinned; /* its elastic job cannot do without it */
};

struct share_reservation {
    uint64_t owner;
    int64_t cores, from, until;
};

struct share_grid {
    enum backfill_policy policy;
    int64_t now;
    bool rebalances; /* elastic jobs may take hosts from each other to even out */
    size_t zones;
    VEC(struct share_host) hosts; /* neighbours in this order are neighbours in the network */
    VEC(struct share_job) jobs;   /* hosts point into it */
    VEC(struct share_reservation) reservations;
};

void share_free(struct share_grid *grid);
/* When the plan counts on having the hosts of this job, which may be NULL, back. */
int64_t share_lease_end(const struct share_grid *grid, const struct share_job *job);

/* The first start from `wish.from` on at which servers can keep this reservation, or PROFILE_NEVER. Running
 * jobs keep their leases, as share_plan left them; queued jobs give way. */
int64_t share_reservation_start(const struct share_grid *grid, struct share_reservation wish);
/* What leases and reservations leave of a zone, or with 0 of the grid. */
void share_profile(const struct share_grid *grid, size_t zone, struct profile *profile);
void share_gpu_profile(const struct share_grid *grid, struct profile *profile);

/* The host after the last of this one's node. */
struct share_host *share_node_end(const struct share_grid *grid, struct share_host *host);
/* Whether the command could run on so many cores and GPUs of the host's node. */
bool share_command_fits(const struct share_command *command, const struct share_host *host, int64_t cores,
                        int64_t gpus);

/* Takes the host from the job that has it. The new one may be NULL. */
void share_give(struct share_host *host, struct share_job *job);

static inline bool share_is_in_force(const struct share_grid *grid,
                                     const struct share_reservation *reservation)
{
    return reservation->from <= grid->now && grid->now < reservation->until;
}

static inline bool share_is_present(const struct share_grid *grid, const struct share_host *host)
{
    return host->from <= grid->now;
}

static inline bool share_may_take(const struct share_job *job, int64_t cores)
{
    return !job->allowance || job->allowance->held + cores <= job->allowance->most;
}

static inline bool share_is_open_to(const struct share_host *host, const struct share_job *job)
{
    return (!host->is_reserved || job->reserved_cores) && (!job->zone || job->zone == host->zone) &&
           (!job->has_commands || host->runs_commands) && !(job->needs_sandbox && host->lacks_sandbox);
}
