/* The processes that run a machine's commands, as src/executor does: each gets an attempt's inputs, takes the
 * time that the command would, stores its outputs and log, and answers with one outcome. */
#pragma once

#include "model/flow_workload.h"
#include "world/caller.h"

struct machine;

struct executor {
    struct caller caller;
    struct machine *machine;
    struct pool pool;
    const struct task_order *order; /* NULL while it is idle */
    struct computation *computation;
    struct task_outcome outcome;
    size_t next_file;     /* of its inputs; later of its outputs, which the log follows */
    int64_t wanted_since; /* that input */
    bool is_suspended, has_command;
    int64_t left_us, changed_at; /* of the command, when it last began, stopped or went on */
};

/* A `task_order`, `task_stop`, `task_suspend` or `task_resume`. */
void executors_send(struct machine *machine, const struct packet *packet);
/* The node's process has ended, and every attempt with it. */
void executors_kill(struct machine *machine);
void executors_free(struct machine *machine);
/* The cores of the attempts that have not ended. */
int64_t executors_busy_cores(const struct machine *machine);
