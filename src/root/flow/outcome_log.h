/* The outcomes of one flow's tasks, by key. The root writes them as pages into the grid's storage, where
 * they get copies like any other array; the next root, or the next run of the flow, reads them back. */
#pragma once

#include "proto/tasks.h"
#include "root/root.h"

typedef VEC(const struct task_outcome *) outcome_list;

/* Starts zeroed but for the first two members. */
struct logbook {
    struct root *root;
    uint64_t run;
    struct pool pool; /* outcomes stay valid for as long as the logbook does */
    struct map by_key, by_name;
    outcome_list unsaved;
    int64_t save_at;
    struct map pages;             /* those that were read or written, by step */
    VEC(int64_t) unread, writing; /* steps of pages */
    VEC(struct logbook_reading) readings;
    VEC(struct object) obsolete; /* deleted once the pages that replace them are stored */
    int64_t written_at, looked_at, changes_seen;
    bool has_looked;
    bool has_news; /* a page brought outcomes; the caller clears this */
};

void logbook_free(struct logbook *logbook);
const struct task_outcome *logbook_find(const struct logbook *logbook, uint64_t key);
/* The latest success of a task of this name, whatever its inputs were; or NULL. */
const struct task_outcome *logbook_find_name(const struct logbook *logbook, const char *name);
/* Copies it. */
const struct task_outcome *logbook_add(struct logbook *logbook, const struct task_outcome *outcome);
/* Forgets all other outcomes, and replaces all pages. */
void logbook_keep_only(struct logbook *logbook, const outcome_list *kept);

void logbook_on_chunk(struct logbook *logbook, const struct chunk *chunk, struct buf *data);
void logbook_advance(struct logbook *logbook);
/* Whether every page that the grid is known to have has been read. */
bool logbook_is_read(const struct logbook *logbook);
/* Writes what is unsaved. True once all is on a disk, or has had its time to get there. */
bool logbook_flush(struct logbook *logbook);
