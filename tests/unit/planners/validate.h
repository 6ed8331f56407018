/* Checks a plan against the rules alone, with none of the planners' code. */
#pragma once

#include "sched/dag/plan.h"

/* Fails the test unless run times, cores, queue waits, file arrivals and shared links are all kept to. */
void validate_plan(const struct dag *dag, const struct dag_plan *plan);
