/* Reads the record of a workflow's run, in WfCommons' WfFormat 1.5, as a dag for the planners. */
#pragma once

#include "sched/dag/plan.h"

/* Whether the file is JSON with a "workflow" key, as opposed to a flow file. */
bool wfformat_recognises(const char *path);
/* Fills in tasks and files, in the pool, and leaves the sites alone. A task is named by its id. */
bool wfformat_read(const char *path, struct pool *pool, struct dag *dag, struct error *error);
