/* When a running job has its links tested again. A link that costs a device its share may have recovered, and
 * one that seemed good may have failed. */
#pragma once

#include "root/simulation/devices.h"

/* For something that is done again, ever more rarely, while its cause lasts. */
struct backoff {
    int64_t done_at, gap_us;
};

/* Starts zeroed but for the attempt. */
struct retests {
    const struct attempt *attempt;
    struct backoff slow_links, surprises;
    enum { BUSY_LINKS_WORK, BUSY_LINKS_DRAIN, BUSY_LINKS_TESTED } busy_links;
};

/* As an attempt begins. */
void retests_start(struct retests *retests);
/* Asks for the tests that are due. The parts and the placement are those of the present cut. */
void retests_review(struct retests *retests, const struct footprint *footprint, const part_list *parts,
                    struct placement placement);
/* Halos would spoil the tests of their links, so the job stands still for those. Returns whether it must. */
bool retests_advance(struct retests *retests, const struct assignment *assignment);
