#include "client/progress.h"

#include "base/random.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "os/clock.h"

#include <inttypes.h>

/* Every job waits a moment as it starts, which is not worth a line. */
#define EXPLAIN_AFTER_US (700 * MILLISECOND)
/* A reason may hold a number that changes all the time. */
#define EXPLANATION_GAP_US (2 * SECOND)

static const char *explanation(const struct job_record *record, const char *obstacle,
                               const struct session_options *options, struct pool *pool)
{
    if (obstacle)
        return pool_format(pool, "%s: %s", record->name, obstacle);
    if (record->state == JOB_PAUSED && !*record->reason)
        return pool_format(pool,
                           "%s is paused at step %" PRId64 "; `gridctl resume %" PRId64 "%s` carries on",
                           record->name, record->step, record->id, session_grid_words(options, NULL).text);
    if (record->state > JOB_PAUSED || record->state == JOB_RUNNING)
        return NULL;
    return pool_format(pool, "%s is %s%s%s", record->name, job_state_name(record->state),
                       *record->reason ? ": " : "", record->reason);
}

static void explain(struct progress_display *display, const char *text)
{
    int64_t now_us = clock_now();
    if (!text) {
        display->stalled_us = 0;
        display->said_hash = 0;
        return;
    }
    if (!display->stalled_us)
        display->stalled_us = now_us;
    if (hash_text(text) != display->said_hash && now_us >= display->stalled_us + EXPLAIN_AFTER_US &&
        now_us >= display->said_us + EXPLANATION_GAP_US) {
        console_say("%s", text);
        display->said_hash = hash_text(text);
        display->said_us = now_us;
    }
}

void progress_display_update(struct progress_display *display, const struct job_status *job,
                             const char *obstacle, const struct session_options *options)
{
    const struct job_record *record = &job->record;
    struct pool pool = {0};
    size_t length = strlen(record->warnings);
    if (length && hash_text(record->warnings) != display->warnings_hash) {
        console_say("%.*s", (int)(length - (record->warnings[length - 1] == '\n')), record->warnings);
        display->warnings_hash = hash_text(record->warnings);
    }
    explain(display, explanation(record, obstacle, options, &pool));
    if (record->state == JOB_RUNNING)
        console_progress(describe_fraction(job),
                         pool_format(&pool, "%s: %s%s", record->name, describe_progress(job, &pool),
                                     record->is_flow || record->step || job->cells_per_second > 0
                                         ? ""
                                         : ", waiting for its first steps"));
    else if (display->said_hash)
        console_progress_end();
    pool_free(&pool);
}
