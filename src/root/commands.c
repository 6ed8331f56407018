#include "root/commands.h"

#include "jobtable/sync.h"
#include "jobtable/transitions.h"

#include <inttypes.h>

/* Longer than a client takes to repeat its request. */
#define LINGER_US SECOND

bool commands_ref_names(const struct job_record *record, struct job_ref ref)
{
    return record->id == ref.id && (!ref.suffix || ref.suffix == record_suffix(record));
}

static void refuse_shared_id(const struct jobs *jobs, struct job_ref ref, struct error *error)
{
    error_format(error, EXIT_BAD_INPUT,
                 "several jobs have the id %" PRId64
                 ", as they were made on separate grids; name one of them:",
                 ref.id);
    vec_each (entry, &jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (commands_ref_names(record, ref) && record->state != JOB_FORGOTTEN)
            error_format(error, EXIT_BAD_INPUT,
                         "%s\n    %" PRId64 ":%04" PRIx64 "  %s, of %s, %s at step %" PRId64 " of %" PRId64,
                         error->text, record->id, record_suffix(record), record->name, record->owner,
                         job_state_name(record->state), record->step, record->steps);
    }
}

struct job_entry *commands_find_job(const struct grid *grid, struct job_ref ref, struct error *error)
{
    /* Until every node has reported, one may yet bring the job, or another with its id. */
    if (!grid_has_all_reports(grid))
        return NULL;
    if (ref.job_key)
        return jobs_find(grid->jobs, ref.job_key);
    struct job_entry *found = NULL;
    int live = 0;
    vec_each (entry, &grid->jobs->all) {
        bool is_live = (*entry)->record->state != JOB_FORGOTTEN;
        if (commands_ref_names((*entry)->record, ref) && (is_live || !found)) {
            found = *entry;
            live += is_live;
        }
    }
    if (!found)
        error_format(error, EXIT_BAD_INPUT, "the grid has no job %" PRId64 "; `gridctl jobs` lists them",
                     ref.id);
    if (live > 1)
        refuse_shared_id(grid->jobs, ref, error);
    return live > 1 ? NULL : found;
}

static bool refuse(const struct job_record *record, const char *verb, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "job %" PRId64 " is %s, so it cannot be %s", record->id,
                     job_state_name(record->state), verb);
}

bool commands_obey(struct grid *grid, struct job_entry *entry, enum command_verb verb, struct error *error)
{
    const struct job_record *record = entry->record;
    bool is_active = job_state_is_active(record->state);
    int64_t intent = record->intent;
    bool was_held = grid->peers->leaving && !grid->root_hands_over;
    if (record->state == JOB_FORGOTTEN && verb != COMMAND_FORGET)
        return refuse(record, "paused, resumed or cancelled", error);
    if (verb == COMMAND_RESUME && record->state == JOB_DONE)
        return refuse(record, "resumed. Raise its steps and submit it again", error);
    if (verb == COMMAND_CANCEL && record->state == JOB_DONE)
        return refuse(record, "cancelled. `gridctl forget` deletes its data", error);
    if (verb == COMMAND_FORGET && is_active)
        return refuse(record, "forgotten. Cancel it first", error);
    if (verb == COMMAND_PAUSE && is_active && !record->pause_wanted)
        jobs_ask_pause(grid->jobs, entry);
    else if (verb == COMMAND_RESUME && (!is_active || record->pause_wanted))
        jobs_resume(grid->jobs, entry);
    else if (verb == COMMAND_CANCEL && record->state != JOB_CANCELLED)
        jobs_cancel(grid->jobs, entry);
    else if (verb == COMMAND_FORGET && record->state != JOB_FORGOTTEN)
        jobs_forget(grid->jobs, entry, "");
    if (record->intent != intent && was_held)
        grid->lingers_until = grid->out->now + LINGER_US;
    if (record->intent != intent)
        grid_poke(grid);
    return !(verb == COMMAND_PAUSE && is_active) && jobs_is_kept(grid->jobs, entry);
}
