/* The fault policy of one job. A crash may be the device's, so the job tries the same steps without it.
 * If they crash again, it is the kernel's. */
#pragma once

#include "proto/orders.h"

/* Starts zeroed. */
struct faults {
    VEC(struct suspect_device) suspects;
    struct range crash_steps; /* of the latest */
    int crashes;              /* 0 once the job has passed those */
};

struct remedy {
    enum remedy_kind {
        REMEDY_ROLL_BACK,
        REMEDY_FAIL_AT_STEP, /* once all up to the report's first step is stored */
        REMEDY_FAIL,
        REMEDY_REFUSE, /* the job is bad input */
    } kind;
    char *cause; /* the caller frees it */
};

void faults_free(struct faults *faults);
struct remedy faults_on_fault(struct faults *faults, const struct node *node, int64_t device,
                              const struct device_report *report, int64_t first_step);
void faults_on_progress(struct faults *faults, int64_t step);
bool faults_excludes(const struct faults *faults, uint64_t node, int64_t device);
/* Returns whether any device was excluded. */
bool faults_readmit(struct faults *faults);
