/* The cost model: how long a step takes with a given cut, from the devices' weights and their links.
 * The root cuts and chooses frames by it, and the network planner predicts by it. */
#pragma once

#include "job/plan.h"
#include "partition/split.h"

/* One device's time for a step. The link's time is partly hidden behind the computing. */
struct step_cost {
    double compute_us, link_us, total_us;
    int64_t halo_bytes; /* that it receives */
};

/* The share by which each further step in a frame adds to the work on these blocks. */
double cost_overlap(const struct plan *plan, struct range own);
/* As long as suits the device, within what the overlap is worth; longer where frames would be so short
 * that their overhead and the link's delay count. */
int64_t cost_frame_steps(double step_us, double overlap, int64_t best_steps, int64_t delay_us);

struct step_cost cost_of_subdomain(const struct plan *plan, const struct part *part, struct range own,
                                   int64_t frame_steps);
/* After split_cut: the slowest device's time, which is the job's. */
double cost_of_cut(const struct plan *plan, const part_list *parts, int64_t frame_steps);
/* Cuts afresh, setting each part's `discount` so that slow links hold the job back least. Parts that are
 * `is_local` keep none. Returns the time of a step, or infinity if the cells find no room. */
double cost_fit_links(const struct plan *plan, part_list *parts, int64_t frame_steps);
