#include "proto/record.h"

const char *job_state_name(int64_t state)
{
    static const char *const names[JOB_STATE_COUNT] = {
        "queued", "running", "recovering", "waiting", "paused", "done", "failed", "cancelled", "forgotten",
    };
    return state >= 0 && state < JOB_STATE_COUNT ? names[state] : "unknown";
}
