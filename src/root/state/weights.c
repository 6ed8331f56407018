/* What each device can do, as the root sees it: its measured weight, or else its calibration scaled to match.
 */
#include "root/root.h"

/* Devices whose short calibrations differ by less than this factor start as equals. They often are, and equal
 * shares have flat faces, which make the smallest halos. */
#define CALIBRATION_NOISE 1.4

claim_list root_weigh_devices(const struct root *root, const struct spec *spec)
{
    const struct chart *chart = root->tree->chart;
    claim_list claims = {0};
    double measured = 0, nominal = 0, usual = 0;
    size_t level = SIZE_MAX;
    for (size_t i = 0; i < chart->count; i++) {
        const struct vitals *vitals = root_vitals(root, chart->nodes[i].id);
        level = chart->depth[i] < level ? chart->depth[i] : level;
        for (size_t d = 0; vitals && d < vitals->devices_count; d++) {
            const struct gauge *gauge = &vitals->gauges[d];
            double calibrated = vitals->devices[d].nominal > 1 ? vitals->devices[d].nominal : 1;
            usual = usual ? usual : calibrated;
            if (spec && calibrated < usual * CALIBRATION_NOISE && usual < calibrated * CALIBRATION_NOISE)
                calibrated = usual;
            bool is_measured = (!spec || gauge->spec_hash == spec->hash) && gauge->weight > 0;
            measured += is_measured ? gauge->weight : 0;
            nominal += is_measured ? calibrated : 0;
            /* A negative weight is still to be scaled. */
            vec_push(&claims, (struct claim){.node = vitals->node,
                                             .device = (int64_t)d,
                                             .level = level,
                                             .weight = is_measured ? gauge->weight : -calibrated});
            level = chart->depth[i] + 1;
        }
    }
    vec_each (claim, &claims)
        if (claim->weight < 0)
            claim->weight *= measured > 0 ? -measured / nominal : -1;
    return claims;
}

void root_publish_weights(struct root *root)
{
    claim_list claims = root_weigh_devices(root, NULL);
    double sum = 0;
    for (size_t i = 0; i < claims.count; i++) {
        sum += claims.at[i].weight;
        if (i + 1 == claims.count || claims.at[i + 1].node != claims.at[i].node) {
            tree_set_weight(root->tree, claims.at[i].node, sum);
            sum = 0;
        }
    }
    vec_free(&claims);
}
