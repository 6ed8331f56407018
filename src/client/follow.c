#include "client/follow.h"

#include <inttypes.h>

enum follow_state follow_wait_for_data(struct writers *writers)
{
    writers_note_hole(writers);
    return FOLLOW_WAIT;
}

/* This only lets the grid use the room again, so its failure is not the session's. */
enum follow_state follow_finish(struct writers *writers)
{
    writers->tracker->poll.fetched = true;
    tracker_leave(writers->tracker, FOLLOW_LEAVE_US);
    return FOLLOW_DONE;
}

enum follow_state follow_fail(const struct job_record *record, struct error *error)
{
    if (record->state == JOB_FAILED)
        error_format(error, record->exit_code == EXIT_BAD_INPUT ? EXIT_BAD_INPUT : EXIT_JOB_FAILED,
                     "%s failed: %s", record->name, record->reason);
    else
        error_format(error, EXIT_JOB_FAILED, "%s was %s at step %" PRId64 "%s%s", record->name,
                     job_state_name(record->state), record->step, *record->reason ? ": " : "",
                     record->reason);
    return FOLLOW_FAILED;
}
