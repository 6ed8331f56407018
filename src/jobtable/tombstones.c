#include "jobtable/tombstones.h"

#include "jobtable/row.h"

/* A row goes at the second sweep that finds it due. By then its data is deleted, even if it has only just
 * come from a node that was away, and nothing points at it. */
#define SWEEP_GAP_US (10 * MINUTE)
#define KEPT_MS (DAY / MILLISECOND)

/* Only records tell which datasets are spoiled. */
static bool is_due(const struct jobs *jobs, const struct job_record *record)
{
    return record->state == JOB_FORGOTTEN && !record->spoiled_count &&
           record->intent < jobs->peers->out->wall_ms - KEPT_MS &&
           map_get(&jobs->history.shelves[SHELF_JOBS].by_job, record->job_key);
}

void tombstones_sweep(struct jobs *jobs)
{
    if (jobs->peers->out->now < jobs->sweep_at)
        return;
    jobs->sweep_at = jobs->peers->out->now + SWEEP_GAP_US;
    size_t kept = 0;
    vec_each (entry, &jobs->all) {
        struct job_row *row = row_of(*entry);
        bool was_due = row->is_due_to_go;
        row->is_due_to_go = is_due(jobs, &row->record);
        if (was_due && row->is_due_to_go)
            row_delete(jobs, row);
        else
            jobs->all.at[kept++] = *entry;
    }
    jobs->all.count = kept;
}

void tombstones_apply(const struct jobs *jobs, struct job_record *record)
{
    struct pool pool = {0};
    const struct past_job *past = history_find_job(&jobs->history, record->job_key, &pool);
    if (past && past->intent > record->intent && past->intent < NEVER / 2) {
        record->intent = past->intent;
        record->state = JOB_FORGOTTEN;
        record->reason = "";
        record->late_count = record->replaces_count = record->input_stamps_count = 0;
        record->awaited_by = 0;
    }
    pool_free(&pool);
}
