/* The outcomes of one flow's tasks, by key. The root writes them as pages into the grid's storage, where
 * they get copies like any other array; the next root, or the next run of the flow, reads them back. */
#pragma once

#include "proto/tasks.h"
#include "root/state/grid.h"

typedef VEC(const struct task_outcome *) outcome_list;

/* Starts zeroed but for the first two members. */
struct outcome_log {
    struct grid *grid;
    uint64_t job_key;
    struct pool pool; /* outcomes stay valid for as long as the outcome log does */
    struct map by_key, by_name;
    struct map ended_at; /* by key, of the attempts that succeeded under this root */
    outcome_list unsaved;
    int64_t save_at;
    struct map pages;             /* those that were read or written, by step */
    VEC(int64_t) unread, writing; /* steps of pages */
    VEC(struct outcome_log_reading) readings;
    VEC(struct array_key) obsolete; /* deleted once the pages that replace them are stored */
    int64_t written_at, looked_at, changes_seen;
    bool has_looked;
    bool has_news; /* a page brought outcomes; the caller clears this */
};

void outcome_log_free(struct outcome_log *outcomes);
const struct task_outcome *outcome_log_find(const struct outcome_log *outcomes, uint64_t key);
/* The latest success of a task of this name, whatever its inputs were; or NULL. */
const struct task_outcome *outcome_log_find_name(const struct outcome_log *outcomes, const char *name);
/* Copies it. */
const struct task_outcome *outcome_log_add(struct outcome_log *outcomes, const struct task_outcome *outcome);
/* An outcome comes straight to the root, and may be ahead of the report that lists its files. So it counts as
 * fresh for a while after its attempt has ended, also if the flow is edited or resumed meanwhile. */
void outcome_log_note_end(struct outcome_log *outcomes, uint64_t key);
bool outcome_log_is_fresh(const struct outcome_log *outcomes, const struct task_outcome *outcome);
/* Forgets all other outcomes, and replaces all pages. */
void outcome_log_keep_only(struct outcome_log *outcomes, const outcome_list *kept);

void outcome_log_on_chunk(struct outcome_log *outcomes, const struct chunk *chunk, struct buf *data);
void outcome_log_advance(struct outcome_log *outcomes);
/* Whether every page that the grid is known to have has been read. */
bool outcome_log_is_read(const struct outcome_log *outcomes);
/* Writes what is unsaved. True once all is on a disk, or has had its time to get there. */
bool outcome_log_flush(struct outcome_log *outcomes);
