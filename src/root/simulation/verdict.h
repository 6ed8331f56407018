/* What follows when a device is found to compute wrongly: it is barred, and what it may have spoiled is given
 * up. */
#pragma once

#include "root/simulation/balance.h"

struct sentence {
    enum {
        SENTENCE_ROLL_BACK,  /* nothing that is stored can be wrong */
        SENTENCE_START_OVER, /* anything may be */
        SENTENCE_FAIL,       /* likewise, and it is not known by whose fault */
    } kind;
    char *cause; /* the caller frees it */
};

static inline bool verdict_is_due(const struct device_report *report)
{
    return report->fault == FAULT_UNSTEADY || report->fault == FAULT_WRONG || report->fault == FAULT_DISPUTE;
}

/* For such a report from that device. Bars the one that is wrong, if that is known, and starts over the
 * other unfinished jobs that it may have spoiled. */
struct sentence verdict_pass(const struct balance *balance, struct subdomain reporter,
                             const struct device_report *report);
