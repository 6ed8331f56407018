/* Keeps slow links from holding a job back: their devices count for less in the split, or for nothing. */
#pragma once

#include "partition/split.h"
#include "root/simulation/attempt.h"

/* How many steps pass between two exchanges of halos, and what that costs. */
struct frame_choice {
    int64_t steps;
    double overlap; /* the share that each further step adds to the work of a small subdomain */
    struct range overlap_of;
    int64_t overlap_cells;
};

/* Starts zeroed but for the first two. */
struct discounts {
    const struct attempt *attempt;
    const struct frame_choice *frame;
    part_list discounted;
    int64_t links_at;
    int64_t tested_at, link_test_rounds; /* of the discounted links */
    size_t next_tested;
};

/* Gives the parts their links and discounts, and now and then works those out again. Returns whether they
 * have changed. */
bool discounts_apply(struct discounts *discounts, part_list *parts);
