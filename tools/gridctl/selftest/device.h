/* The self-test of one device: which jobs it runs, in which ways and at which sizes. */
#pragma once

#include "gridctl/selftest/catalog.h"
#include "gridctl/selftest/line.h"

struct programme {
    struct job_file *files[CATALOG_JOBS]; /* NULL for a job that is left out */
    bool checks_bits, measures_rates, prints;
    int64_t memory; /* the most for a job's cells; 0 for no limit of its own */
    int64_t warm_up_us, timed_us;
};

/* The report comes with its `facts`, and the caller frees its findings. A hang or an interrupt ends it early.
 */
void device_test(const struct programme *programme, struct line *line, struct scorecard *report,
                 struct pool *pool);
