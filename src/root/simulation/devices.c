#include "root/simulation/devices.h"

#include "root/simulation/relays.h"
#include "root/state/allocation.h"
#include "root/state/bars.h"
#include "root/state/weights.h"

#include <math.h>

/* What a link is taken to carry if its test has brought nothing. */
#define SILENT_LINK_BYTES_A_SECOND 100e3
#define MOST_PASS_COST 1e6 /* in steps, whatever a node reports */

static bool can_work(const struct attempt *attempt, const struct faults *faults, const struct part *part)
{
    const struct grid *grid = attempt->grid;
    const struct node_report *node_report = devices_node_report(attempt, part->node);
    const struct device_report *report = devices_report(attempt, part);
    return report->spec_hash == attempt->spec->hash && report->ready && !*node_report->away &&
           !node_report->leaving && !graph_find(grid->peers->graph, part->node)->leaving &&
           allocation_serves(grid, part->node, attempt->entry->record->job_key) &&
           grid_job_report_is_current(grid, part->node, attempt->entry->record->job_key) &&
           !faults_excludes(faults, part->node, part->device) && !bars_find(grid, part->node, part->device);
}

static void describe(const struct attempt *attempt, struct part *part)
{
    const struct grid *grid = attempt->grid;
    const struct node_report *node_report = devices_node_report(attempt, part->node);
    const struct device_report *report = devices_report(attempt, part);
    struct link_rates rates = link_tests_rates(&grid->link_tests, part->node);
    part->most_cells = plan_cells_within(attempt->spec->plan, node_report->devices[part->device].memory);
    part->best_steps = clamp64(report->best_steps, 1, JOB_MAX_STEPS);
    part->pass_cost = report->pass_cost > 0 ? fmin(report->pass_cost, MOST_PASS_COST) : 0;
    part->threads = node_report->devices[part->device].leaves_a_core
                        ? 0
                        : max64(node_report->devices[part->device].threads, 0);
    part->stall_us = clamp64(report->stall_us, 0, DAY);
    part->link_rate = rates.link > 0 || grid->splits_among_all ? rates.link : SILENT_LINK_BYTES_A_SECOND;
    part->uplink_rate = rates.uplink;
    part->link_delay_us = clamp64(node_report->link_delay_us, 0, DAY);
    part->uplink_delay_us = clamp64(node_report->uplink_delay_us, 0, DAY);
}

/* A node's devices share its link as they share its work. */
static void share_links(part_list *parts)
{
    for (size_t first = 0, end; first < parts->count; first = end) {
        double weight = 0;
        for (end = first; end < parts->count && parts->at[end].node == parts->at[first].node; end++)
            weight += parts->at[end].weight;
        for (struct part *part = &parts->at[first]; part < &parts->at[end]; part++)
            part->link_rate *= part->weight > 0 ? part->weight / weight : 1;
    }
}

/* The uplink is as far as it is from the zone's farthest node. */
static void share_uplinks(part_list *parts)
{
    split_each_zone (zone, parts) {
        int64_t delay_us = 0;
        vec_each (part, &zone)
            delay_us = max64(delay_us, part->uplink_delay_us);
        vec_each (part, &zone)
            part->uplink_delay_us = delay_us;
    }
}

part_list devices_list(const struct attempt *attempt, const struct faults *faults)
{
    part_list parts = weights_list(attempt->grid, attempt->spec, attempt->entry->record->job_key);
    vec_each (part, &parts) {
        part->weight = can_work(attempt, faults, part) ? part->weight : 0;
        describe(attempt, part);
    }
    relays_charge(attempt->grid, &parts);
    share_links(&parts);
    share_uplinks(&parts);
    return parts;
}

bool devices_test_new_links(const struct attempt *attempt, const part_list *parts)
{
    struct grid *grid = attempt->grid;
    uint64_t job_key = attempt->entry->record->job_key, first = 0;
    bool has_several = false, any = false;
    vec_each (part, parts) {
        if (!allocation_wants(grid, part->node, job_key))
            continue;
        first = first ? first : part->node;
        has_several |= part->node != first;
    }
    for (size_t i = 0; has_several && i < parts->count; i++) {
        uint64_t node = parts->at[i].node;
        if (!allocation_wants(grid, node, job_key) || link_tests_know(&grid->link_tests, node))
            continue;
        link_tests_want(&grid->link_tests, node);
        any = true;
    }
    return any && !grid->splits_among_all;
}

struct bytes devices_survey(const struct attempt *attempt, const part_list *parts, struct pool *pool)
{
    struct bytes joined = {0};
    bool is_first = true;
    vec_each (part, parts) {
        struct bytes survey = devices_report(attempt, part)->survey;
        if (part->weight <= 0 ||
            (survey.size == joined.size && survey.size && !memcmp(survey.data, joined.data, survey.size)))
            continue;
        joined = footprint_join(survey, is_first ? survey : joined, pool);
        is_first = false;
    }
    return joined;
}

bool devices_are_timed(const struct attempt *attempt, const part_list *parts)
{
    vec_each (part, parts)
        if (part->weight > 0 && devices_report(attempt, part)->weight > 0)
            return true;
    return false;
}

/* Why a device that could work has no blocks, for its user. */
static const char *explain_idleness(const struct grid *grid, const struct footprint *footprint,
                                    const struct part *part, struct placement placement, struct pool *pool)
{
    /* Among all, speed alone decides. */
    switch (grid->splits_among_all ? HINDRANCE_SLOW : placement_hindrance(footprint, part, placement)) {
    case HINDRANCE_STALLS:
        return pool_format(pool, "left out: it stalls, and would hold the others up for %s at a time",
                           units_delay((double)part->stall_us).text);
    case HINDRANCE_SLOW:
        return "left out: it is too slow beside the others to shorten a step";
    case HINDRANCE_LINK:
        return pool_format(pool, "left out: halos would come late over its link (%s, with %s of delay)",
                           units_rate(part->link_rate).text, units_delay((double)part->link_delay_us).text);
    case HINDRANCE_UPLINK:
        return pool_format(
            pool, "left out: halos would come late over its zone's uplink (%s, with %s of delay)",
            units_rate(part->uplink_rate).text, units_delay((double)part->uplink_delay_us).text);
    default:
        return "left out: more devices would cost this job more than they save";
    }
}

void devices_describe_nodes(const struct attempt *attempt, const struct footprint *footprint,
                            const part_list *parts, struct placement placement, struct node_status *nodes,
                            struct pool *pool)
{
    const struct graph *graph = attempt->grid->peers->graph;
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), placement.framing);
    vec_each (part, parts) {
        struct node_status *status = &nodes[graph_index(graph, graph_find(graph, part->node))];
        if (part->weight <= 0)
            continue;
        double denormal_share = devices_report(attempt, part)->denormal_share;
        if (part->had_cells && denormal_share > 0 && !*status->reason)
            status->reason = pool_format(
                pool, "denormal numbers take about %.0f%% of its time; math: fast flushes them to zero",
                100 * fmin(denormal_share, 1));
        if (part->had_cells && attempt->step_us > 0)
            status->link_load = fmax(
                status->link_load, cost_of_part(&exchange, part, &part->outline).link_us / attempt->step_us);
        else if (!part->had_cells && !status->cells &&
                 link_tests_know(&attempt->grid->link_tests, part->node))
            status->reason = explain_idleness(attempt->grid, footprint, part, placement, pool);
    }
}
