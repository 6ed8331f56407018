/* The devices that a job could use, as the cost model sees them. */
#pragma once

#include "partition/placement.h"
#include "root/simulation/attempt.h"
#include "root/simulation/faults.h"

/* Every device, zone by zone, with weight 0 unless it can work on this job now. */
part_list devices_list(const struct attempt *attempt, const struct faults *faults);
/* Has the links tested that the job may need and that nobody knows yet. Returns whether there are any. */
bool devices_test_new_links(const struct attempt *attempt, const part_list *parts);
/* One that holds for all of the parts that have a weight. It lives in the pool. */
struct bytes devices_survey(const struct attempt *attempt, const part_list *parts, struct pool *pool);
/* Whether any of those has timed the kernel. */
bool devices_are_timed(const struct attempt *attempt, const part_list *parts);
/* Sets each node's `link_load`, or the `reason` why it has no blocks. They are in the graph's order. */
void devices_describe_nodes(const struct attempt *attempt, const struct footprint *footprint,
                            const part_list *parts, struct placement placement, struct node_status *nodes,
                            struct pool *pool);

/* With the devices as the attempt's job has them. NULL until the node has reported. */
static inline const struct node_report *devices_node_report(const struct attempt *attempt, uint64_t node)
{
    return grid_job_report(attempt->grid, node, attempt->entry->record->job_key);
}

/* NULL until the node has reported, or if it has no such device. */
static inline const struct device_report *devices_find_report(const struct attempt *attempt,
                                                              const struct subdomain *device)
{
    const struct node_report *report = devices_node_report(attempt, device->node);
    return report && (size_t)device->device < report->device_reports_count
               ? &report->device_reports[device->device]
               : NULL;
}

static inline const struct device_report *devices_report(const struct attempt *attempt,
                                                         const struct part *part)
{
    return &devices_node_report(attempt, part->node)->device_reports[part->device];
}
