/* Which jobs each node serves. The queue says which it should; the graph follows once the old jobs have
 * taken their blocks away. So the seats in the graph never overlap, and a new root can go on from them. */
#pragma once

#include "root/state/grid.h"

void allocation_follow_tree(struct grid *grid);
/* Says which jobs a node should serve. A simulation whose seat changes in any way gives it up by a hand-over,
 * with no step redone, and then takes the new one. If that leaves it too little memory, it stops at a
 * checkpoint, and is queued again. */
void allocation_want(struct grid *grid, uint64_t node, const seat_list *seats);

/* Whether the job of `kept` uses more of the node than that. */
typedef bool allocation_use(const void *context, uint64_t node, struct seat kept);
/* Frees what jobs have let go of, and seats those that then fit. */
void allocation_switch(struct grid *grid, struct allocation *allocation, allocation_use *uses_more,
                       const void *context);

/* NULL if the node is not in the graph. */
const seat_list *allocation_wanted(const struct grid *grid, uint64_t node);
bool allocation_wants(const struct grid *grid, uint64_t node, uint64_t job_key);
/* The node must have reported. */
bool allocation_wants_device(const struct grid *grid, uint64_t node, int64_t device, uint64_t job_key);
bool allocation_has_nodes_for(const struct grid *grid, uint64_t job_key);
/* Whether the simulation has a seat there that it is to keep for now. */
bool allocation_serves(const struct grid *grid, uint64_t node, uint64_t job_key);
/* What the job has there now, and is to keep. */
struct seat allocation_kept(const struct grid *grid, uint64_t node, uint64_t job_key);
/* Whether a node that is allocated to that job is still finishing another's commands. */
bool allocation_awaits_commands(const struct grid *grid, uint64_t job_key);
/* The cores that count as the job's usage now. Those that another's commands still hold are not its own, and
 * a flow with no lease has only what its commands run on. */
int64_t allocation_cores_used(const struct grid *grid, const struct job_entry *entry);
int64_t allocation_command_cores(const struct grid *grid, uint64_t node);
