/* Which job each node serves. The queue says which it should; the graph follows once the old job has
 * taken its blocks away. */
#pragma once

#include "root/state/grid.h"

void allocation_follow_tree(struct grid *grid);
/* Says which job a node should serve; 0 for none. It changes jobs by a hand-over, with no step redone.
 * A job that is left with too little memory stops at a checkpoint, and is queued again. */
void allocation_want(struct grid *grid, uint64_t node, uint64_t job_key);
/* Once its former job has let the node go. */
void allocation_switch(struct grid *grid, struct allocation *allocation);

uint64_t allocation_wanted(const struct grid *grid, uint64_t node);
bool allocation_has_nodes_for(const struct grid *grid, uint64_t job_key);
/* Whether the node is allocated to that job, and has switched to it. */
bool allocation_serves(const struct grid *grid, uint64_t node, uint64_t job_key);
/* Whether a node that is allocated to that job is still finishing another's commands. */
bool allocation_awaits_commands(const struct grid *grid, uint64_t job_key);
