#include "proto/record.h"

const char *job_state_name(int64_t state)
{
    static const char *const names[JOB_STATE_COUNT] = {
        "queued", "running", "recovering", "waiting", "paused", "done", "failed", "cancelled", "forgotten",
    };
    return state >= 0 && state < JOB_STATE_COUNT ? names[state] : "unknown";
}

int64_t output_marks_find(const struct output_mark *marks, size_t count, uint64_t output)
{
    for (size_t i = 0; i < count; i++)
        if (marks[i].output == output)
            return clamp64(marks[i].step, 0, INT32_MAX + 1L);
    return -1;
}

int64_t record_output_from(const struct job_record *record, uint64_t output)
{
    return max64(output_marks_find(record->late, record->late_count, output), 0);
}

bool record_spoils(const struct job_record *record, uint64_t dataset)
{
    for (size_t i = 0; i < record->spoiled_count; i++)
        if (!dataset || record->spoiled[i] == dataset)
            return true;
    return false;
}
