/* What the two halves of the flow file's reader share: read_tasks.c reads each task's own keys, and
 * read_flow.c links the tasks by their files. */
#pragma once

#include "job/flow.h"
#include "job/parse/sweep.h"

struct task_parsed {
    struct flow_task task; /* without inputs and outputs */
    const struct entry *entry;
    const char **inputs, **outputs; /* tidy paths; an input may be a pattern */
    size_t inputs_count, outputs_count;
};

typedef VEC(struct task_parsed) parsed_list;
typedef VEC(struct flow_sweep) sweep_list;

/* The remedy for values that do not make names. */
#define NAME_BY_LABEL "a name such as run-$" SWEEP_LABEL " suits any values"

/* Appends one parsed task for each combination of each task's sweep, and each sweep of simulations, with
 * just the stem of its table's name. */
bool read_tasks(struct reader *reader, const struct entry *list, parsed_list *parsed_tasks,
                sweep_list *sweeps);
