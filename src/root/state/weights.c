#include "root/state/weights.h"

/* Devices whose short calibrations differ by less than this factor start as equals. They often are, and equal
 * shares have flat faces, which make the smallest halos. */
#define CALIBRATION_NOISE 1.4

part_list weights_list(const struct grid *grid, const struct spec *spec)
{
    const struct graph *graph = grid->peers->graph;
    part_list parts = {0};
    double measured = 0, nominal = 0, usual = 0;
    size_t level = SIZE_MAX;
    for (size_t i = 0; i < graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, graph->nodes[i].id);
        level = graph->depth[i] < level ? graph->depth[i] : level;
        for (size_t d = 0; node_report && d < node_report->devices_count; d++) {
            const struct device_report *device_report = &node_report->device_reports[d];
            double calibrated = node_report->devices[d].nominal > 1 ? node_report->devices[d].nominal : 1;
            usual = usual ? usual : calibrated;
            if (spec && calibrated < usual * CALIBRATION_NOISE && usual < calibrated * CALIBRATION_NOISE)
                calibrated = usual;
            bool is_measured = (!spec || device_report->spec_hash == spec->hash) && device_report->weight > 0;
            measured += is_measured ? device_report->weight : 0;
            nominal += is_measured ? calibrated : 0;
            /* A negative weight is still to be scaled. */
            vec_push(&parts, (struct part){.node = node_report->node,
                                           .device = (int64_t)d,
                                           .level = level,
                                           .weight = is_measured ? device_report->weight : -calibrated});
            level = graph->depth[i] + 1;
        }
    }
    vec_each (part, &parts)
        if (part->weight < 0)
            part->weight *= measured > 0 ? -measured / nominal : -1;
    return parts;
}

void weights_publish(struct grid *grid)
{
    part_list parts = weights_list(grid, NULL);
    double sum = 0;
    for (size_t i = 0; i < parts.count; i++) {
        sum += parts.at[i].weight;
        if (i + 1 == parts.count || parts.at[i + 1].node != parts.at[i].node) {
            membership_set_weight(grid->membership, parts.at[i].node, sum);
            sum = 0;
        }
    }
    vec_free(&parts);
}
