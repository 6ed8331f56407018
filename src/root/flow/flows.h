/* All flows on the root: a manager for each, and the attempts that run on every node. None of it need
 * outlive the root: the outcome logs are stored, and the nodes tell a new root what they run. */
#pragma once

#include "proto/clusters.h"
#include "proto/tasks.h"
#include "root/state/grid.h"

struct flows *flows_create(struct grid *grid);
void flows_free(struct flows *flows);
void flows_follow_tree(struct flows *flows);
void flows_on_running(struct flows *flows, uint64_t from, const struct task_mark *mark);
void flows_on_outcome(struct flows *flows, uint64_t from, struct task_outcome *outcome);
void flows_on_chunk(struct flows *flows, const struct chunk *chunk, struct buf *data);
void flows_advance(struct flows *flows);
/* For a root that leaves: whether all outcomes are on a disk. */
bool flows_flush(struct flows *flows);

/* False if the client must ask again. The news live in the pool, and until the next step. */
bool flows_answer(struct flows *flows, const struct flow_poll *poll, struct pool *pool,
                  struct flow_news *news);
/* The answer lives in the pool. */
struct pilot_report flows_on_clusters(struct flows *flows, const struct pilot_report *report,
                                      struct pool *pool);
/* The cores that `gridctl pilot` could still bring into the grid. */
int64_t flows_borrowable_cores(const struct flows *flows);
/* Adds the counts of tasks, and the forecast. */
void flows_describe(const struct flows *flows, struct job_status *status, struct pool *pool);

/* Whether the commands of that seat's job hold more of the node than the seat has. */
bool flows_use_more(const struct flows *flows, uint64_t node, struct seat seat);
/* The cores that commands hold on a node. */
int64_t flows_cores_held(const struct flows *flows, uint64_t node);
/* Has the answer sent by that route. Otherwise an error with no code means "not yet". */
bool flows_answer_log(struct flows *flows, const struct job_entry *entry,
                      const struct task_log_request *request, uint64_t route, struct error *error);
