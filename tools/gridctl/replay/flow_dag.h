/* Turns a flow file into a dag, for planning before anything has run. Time limits stand in for run times. */
#pragma once

#include "cluster/sites.h"
#include "job/flow.h"

#define FLOW_DAG_GUESS_US MINUTE /* for a task with no limit */

/* The dag lives in the pool, and points into the flow and the sites. */
struct dag flow_dag(const struct flow *flow, const struct sites *sites, struct pool *pool);
