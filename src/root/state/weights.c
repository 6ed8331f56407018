#include "root/state/weights.h"

#include <math.h>

/* If all devices' calibrations or trials differ by less than this factor, they start as equals. They often
 * are, and equal shares have flat faces, which make the smallest halos. */
#define NOISE 1.4
/* Whatever a node reports, a step must take a finite time. */
#define LEAST_WEIGHT 1e-3
#define MOST_WEIGHT 1e18

static bool is_measured(const struct device_report *device_report, const struct spec *spec)
{
    return (!spec || device_report->spec_hash == spec->hash) && device_report->weight > 0;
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

static const struct device_report *report_of(const struct grid *grid, const struct part *part,
                                             uint64_t job_key)
{
    return &grid_job_report(grid, part->node, job_key)->device_reports[part->device];
}

static bool is_guess(const struct grid *grid, const struct part *part, const struct spec *spec,
                     uint64_t job_key)
{
    return !is_measured(report_of(grid, part, job_key), spec) || report_of(grid, part, job_key)->is_trial;
}

static void even_out_guesses(const struct grid *grid, part_list *parts, const struct spec *spec,
                             uint64_t job_key)
{
    double least = INFINITY, most = 0, sums[2] = {0}, counts[2] = {0};
    vec_each (part, parts) {
        least = fmin(least, part->weight);
        most = fmax(most, part->weight);
        sums[is_guess(grid, part, spec, job_key)] += part->weight;
        counts[is_guess(grid, part, spec, job_key)]++;
    }
    int known = counts[false] > 0 ? false : true;
    vec_each (part, parts)
        if (most < NOISE * least && is_guess(grid, part, spec, job_key))
            part->weight = sums[known] / counts[known];
}

part_list weights_list(const struct grid *grid, const struct spec *spec, uint64_t job_key)
{
    part_list parts = list_devices(grid);
    double measured = 0, nominal = 0;
    vec_each (part, &parts) {
        double calibrated =
            fmax(grid_job_report(grid, part->node, job_key)->devices[part->device].nominal, 1);
        bool is_known = is_measured(report_of(grid, part, job_key), spec);
        part->weight =
            is_known ? report_of(grid, part, job_key)->weight : -calibrated; /* which is still to be scaled */
        measured += is_known ? part->weight : 0;
        nominal += is_known ? calibrated : 0;
    }
    vec_each (part, &parts)
        if (part->weight < 0)
            part->weight *= measured > 0 ? -measured / nominal : -1;
    if (spec)
        even_out_guesses(grid, &parts, spec, job_key);
    vec_each (part, &parts)
        part->weight = part->weight > 0 ? fmin(fmax(part->weight, LEAST_WEIGHT), MOST_WEIGHT) : 0;
    return parts;
}

void weights_publish(struct grid *grid)
{
    part_list parts = weights_list(grid, NULL, 0);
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
