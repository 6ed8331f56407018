#include "root/state/weights.h"

/* Devices whose calibrations or trials differ by less than this factor start as equals. They often are, and
 * equal shares have flat faces, which make the smallest halos. */
#define NOISE 1.4

static double unless_about(double number, double usual)
{
    return number < usual * NOISE && usual < number * NOISE ? usual : number;
}

static bool is_measured(const struct device_report *device_report, const struct spec *spec)
{
    return (!spec || device_report->spec_hash == spec->hash) && device_report->weight > 0;
}

/* The weight of the first device that has worked on the job, or else of the first that has tried it. */
static double usual_weight(const struct grid *grid, const part_list *parts, const struct spec *spec)
{
    double tried = 0;
    vec_each (part, parts) {
        const struct device_report *report =
            &grid_node_report(grid, part->node)->device_reports[part->device];
        if (is_measured(report, spec) && !report->is_trial)
            return report->weight;
        tried = tried > 0 || !is_measured(report, spec) ? tried : report->weight;
    }
    return tried;
}

/* Until they are sorted, `end` is a part's place in the tree. */
static int by_zone(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->zone != b->zone ? (a->zone > b->zone) - (a->zone < b->zone)
                              : (a->end > b->end) - (a->end < b->end);
}

/* Neighbours on the curve are neighbours in the array, so a zone's devices get one stretch of it. */
static void gather_zones(part_list *parts)
{
    if (parts->count)
        qsort(parts->at, parts->count, sizeof *parts->at, by_zone);
    vec_each (part, parts) {
        part->level = part == parts->at || part[-1].zone != part->zone ? 0 : part->level + 1;
        part->end = 0;
    }
}

static part_list list_devices(const struct grid *grid)
{
    const struct graph *graph = grid->peers->graph;
    part_list parts = {0};
    size_t level = SIZE_MAX;
    for (size_t i = 0; i < graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, graph->nodes[i].id);
        level = graph->depth[i] < level ? graph->depth[i] : level;
        for (size_t d = 0; node_report && d < node_report->devices_count; d++) {
            vec_push(&parts, (struct part){.node = node_report->node,
                                           .zone = hash_text(graph->nodes[i].zone),
                                           .device = (int64_t)d,
                                           .level = level,
                                           .end = (int64_t)parts.count});
            level = graph->depth[i] + 1;
        }
    }
    gather_zones(&parts);
    return parts;
}

part_list weights_list(const struct grid *grid, const struct spec *spec)
{
    part_list parts = list_devices(grid);
    double measured = 0, nominal = 0, usual_nominal = 0, usual = spec ? usual_weight(grid, &parts, spec) : 0;
    vec_each (part, &parts) {
        const struct node_report *node_report = grid_node_report(grid, part->node);
        const struct device_report *report = &node_report->device_reports[part->device];
        double calibrated =
            node_report->devices[part->device].nominal > 1 ? node_report->devices[part->device].nominal : 1;
        usual_nominal = usual_nominal ? usual_nominal : calibrated;
        calibrated = spec ? unless_about(calibrated, usual_nominal) : calibrated;
        part->weight = -calibrated; /* which is still to be scaled */
        if (!is_measured(report, spec))
            continue;
        part->weight = report->is_trial ? unless_about(report->weight, usual) : report->weight;
        measured += part->weight;
        nominal += calibrated;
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
