/* What the catalog says about one job: which checkpoints it can go on from, and how far its outputs reach. */
#pragma once

#include "root/state/grid.h"

/* The job must have its spec. */
struct replicas *stored_checkpoint(const struct grid *grid, const struct job_entry *entry, int64_t step);
/* How many copies of each block there should be. */
int64_t stored_copies_wanted(const struct grid *grid, const struct job_entry *entry);
/* The steps at which a clocked view is known not to be due, from about `from` on. The caller frees the set.
 */
range_set stored_quiet_steps(const struct grid *grid, uint64_t dataset, const struct job_view *view,
                             int64_t from);
/* The first step with a view or a row that is neither fetched nor stored; past the last step if none. A row
 * that is due only at the last step is left out: it is sampled again from a checkpoint there. */
int64_t stored_outputs_reach(const struct grid *grid, const struct job_entry *entry);
/* A client can have all that is due before this step, which the job has come to. */
int64_t stored_ready_to(const struct grid *grid, const struct job_entry *entry);
/* The newest whole checkpoint before this step; -1 if there is none. */
int64_t stored_newest_before(const struct grid *grid, const struct job_entry *entry, int64_t step);
/* The newest that the job can go on from without leaving a hole in its outputs, or passing a stop. */
int64_t stored_newest_usable(const struct grid *grid, const struct job_entry *entry);
static inline struct array_key stored_input(const struct job_entry *entry)
{
    return (struct array_key){.dataset = record_input_dataset(entry->record), .series = SERIES_INPUT};
}

static inline struct array_key stored_forcing(const struct job_entry *entry, size_t forcing)
{
    return (struct array_key){.dataset = record_input_dataset(entry->record),
                              .series = SERIES_FORCING + forcing};
}

/* The blocks of a series that the job loads after this step. */
struct range stored_forcing_blocks(const struct job_entry *entry, size_t forcing, int64_t step);
/* The first series of which the grid lacks some of those; -1 if it has all. */
int64_t stored_lacking_forcing(const struct grid *grid, const struct job_entry *entry, int64_t step);
/* True also if the job has no input. */
bool stored_has_input(const struct grid *grid, const struct job_entry *entry);
/* Whether a client could fetch all that a job which is done still owes it. */
bool stored_has_results(const struct grid *grid, const struct job_entry *entry);

/* Who holds those blocks, for the devices. They know the addresses from the graph. */
struct place *stored_sources(const struct grid *grid, struct array_key array, struct range blocks,
                             struct pool *pool, size_t *count);

/* A node that is not expected to go: no desktop, and with no time to leave. */
static inline bool stored_is_stable_node(const struct node *node)
{
    return !node->transient && !node->leaving;
}

/* The blocks of the array that such nodes hold. The caller frees the set. */
range_set stored_on_stable_nodes(const struct grid *grid, const struct replicas *replicas);
/* The newest committed checkpoint that they hold whole; -1 if there is none. */
int64_t stored_newest_stable(const struct grid *grid, const struct job_entry *entry);
