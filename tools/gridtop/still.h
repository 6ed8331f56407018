/* A picture of the newest state of a field that the grid has stored: a checkpoint, or a later snapshot. */
#pragma once

#include "client/pipeline.h"
#include "client/tracker.h"
#include "output/picture.h"

/* After a fetch, rest so many times as long as it took. */
enum { STILL_REST_PER_FETCH = 20 };

struct still {
    uint64_t job_key, dataset;
    int64_t step;
    char field[64];
    struct picture picture; /* without its job */
};

/* Counts from the job's first result, round and round. The job needs a field. */
size_t still_field(const struct job *job, size_t nth);
/* Fetches only the chunks that the slice crosses. Fails if there is nothing to show but `shown`, which may be
 * zeroed. */
bool still_fetch(const struct tracker *tracker, struct pipeline *pipeline, size_t nth_field,
                 const struct still *shown, struct still *still);
