/* Job logs in the Standard Workload Format, taken a line at a time. Times are in seconds. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

enum { SWF_NAMED_ROWS = 5 };

struct swf_job {
    int64_t submit, run, estimate, cores, user;
    int64_t line;
    int64_t start; /* set by a replay */
};

struct swf_dropped {
    int64_t line;
    const char *why;
};

/* Starts zeroed, but for `cores` if the header is not to decide it. */
struct swf {
    int64_t cores, header_nodes;
    VEC(struct swf_job) jobs;
    int64_t lines, dropped;
    struct swf_dropped first_dropped[SWF_NAMED_ROWS]; /* by line */
};

void swf_add_line(struct swf *log, const char *line);
/* Drops the jobs that are wider than the machine, and sorts the rest by submission. Returns false if the
 * machine's size is unknown. */
bool swf_finish(struct swf *log);
void swf_free(struct swf *log);
