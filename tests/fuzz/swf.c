/* A job log that is accepted can be replayed, and no job starts before it was submitted. */
#include "fuzz.h"

#include "gridctl/replay/simulate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct swf log = {0};
    char *text = mem_format("%.*s", (int)size, (const char *)data), *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));)
        swf_add_line(&log, line);
    if (swf_finish(&log) && log.jobs.count) {
        simulate_log(&log, (enum backfill_policy)(size % 4), size % 3 == 0);
        vec_each (job, &log.jobs)
            assert(job->start >= job->submit);
    }
    swf_free(&log);
    free(text);
    return 0;
}
