#include "gridctl/topology/bottleneck.h"

#include "base/units.h"
#include "gridctl/topology/predict.h"

#include <math.h>

/* Links count as the bottleneck, and an upgrade as a help, from this share of a step on. */
#define NOTICEABLE 0.05
#define LINK_UPGRADE 10.0
#define DEVICE_UPGRADE 2.0

/* The grid as it is, or with some of it made better by these factors. */
struct scenario {
    const struct node_status *node; /* whose link is faster; NULL for all */
    const char *zone;               /* likewise */
    double rate, delay_divisor, speed;
};

struct workload {
    const struct status *status;
    const struct footprint *footprint;
    double speed;
};

static void list_zones(const struct status *status, struct analysis *analysis, struct pool *pool)
{
    analysis->zones = pool_alloc(pool, status->nodes_count, sizeof *analysis->zones);
    for (const struct node_status *node = status->nodes; node < status->nodes + status->nodes_count; node++) {
        struct zone_links *zone = analysis->zones;
        while (zone->name && strcmp(zone->name, node->node.zone) != 0)
            zone++;
        analysis->zones_count += !zone->name;
        zone->name = node->node.zone;
        zone->nodes++;
        zone->weight += node->node.weight;
        zone->greatest_delay_us = max64(zone->greatest_delay_us, node->link_delay_us);
        if (node->link_rate > 0 && (!zone->slowest_rate || node->link_rate < zone->slowest_rate))
            zone->slowest_rate = node->link_rate;
        if (node->link_rate > 0 &&
            (!analysis->bottleneck || node->link_rate <= analysis->bottleneck->link_rate))
            analysis->bottleneck = node;
    }
}

/* One for each node that computes; its `node` is the index in the status. */
static part_list make_parts(const struct workload *workload, struct scenario scenario)
{
    part_list parts = {0};
    for (size_t i = 0; i < workload->status->nodes_count; i++) {
        const struct node_status *node = &workload->status->nodes[i];
        bool is_upgraded = (!scenario.node || scenario.node == node) &&
                           (!scenario.zone || strcmp(scenario.zone, node->node.zone) == 0);
        if (node->node.weight <= 0 || node->node.leaving)
            continue;
        struct part part =
            predict_node(i, (workload->speed > 0 ? workload->speed : node->node.weight) * scenario.speed);
        part.threads = node->devices_count ? node->devices[0].threads : part.threads;
        part.link_rate = node->link_rate * (is_upgraded ? scenario.rate : 1);
        part.link_delay_us = (int64_t)((double)node->link_delay_us / scenario.delay_divisor);
        vec_push(&parts, part);
    }
    return parts;
}

/* Once the root has given the slow links less to do. */
static double settled_step_us(const struct workload *workload, struct scenario scenario)
{
    part_list parts = make_parts(workload, scenario);
    placement_share(workload->footprint, &parts);
    double step_us = placement_cut(workload->footprint, &parts).step_us;
    vec_free(&parts);
    return step_us;
}

/* Looks at the cut by weight, as the settled one may have left the worst link with nothing to carry. */
static const struct node_status *find_latest_link(const struct workload *workload, part_list *parts)
{
    struct framing framing = placement_share_among_all(workload->footprint, parts).framing;
    struct exchange exchange = cost_exchange(workload->footprint, cost_company(parts), framing);
    const struct node_status *latest = NULL;
    double longest_us = 0;
    vec_each (part, parts) {
        double link_us = cost_of_part(&exchange, part, &part->outline).link_us;
        /* Two nodes measure the same rate. The root is then the less likely to be at fault. */
        link_us *= part->node ? 1 : 1 - NOTICEABLE;
        latest = link_us > longest_us ? &workload->status->nodes[part->node] : latest;
        longest_us = fmax(longest_us, link_us);
    }
    return latest;
}

/* Narrow upgrades are tried first, and a wider one of the same kind must do better. Returns the time to
 * beat next. */
static double add_upgrade(struct analysis *analysis, const char *text, double step_us, double to_beat_us)
{
    if (step_us > (1 - NOTICEABLE) * to_beat_us)
        return to_beat_us;
    size_t place = analysis->upgrades_count++;
    for (; place && analysis->upgrades[place - 1].step_us > step_us; place--)
        analysis->upgrades[place] = analysis->upgrades[place - 1];
    analysis->upgrades[place] = (struct upgrade){.text = text, .step_us = step_us};
    return step_us;
}

static void find_upgrades(const struct workload *workload, struct analysis *analysis, struct pool *pool)
{
    const struct node_status *node = analysis->bottleneck;
    const char *name = node ? node->node.name : "", *zone = node ? node->node.zone : "";
    const struct {
        const char *text;
        struct scenario scenario;
        bool widens; /* the one before */
    } options[] = {
        {pool_format(pool, "devices %g times as fast", DEVICE_UPGRADE), {NULL, NULL, 1, 1, DEVICE_UPGRADE}},
        {pool_format(pool, "delays %g times as short", LINK_UPGRADE), {NULL, NULL, 1, LINK_UPGRADE, 1}},
        {pool_format(pool, "a link %g times as fast to %s", LINK_UPGRADE, name),
         {node, NULL, LINK_UPGRADE, 1, 1}},
        {pool_format(pool, "links %g times as fast in zone %s", LINK_UPGRADE, zone),
         {NULL, zone, LINK_UPGRADE, 1, 1},
         true},
        {pool_format(pool, "all links %g times as fast", LINK_UPGRADE),
         {NULL, NULL, LINK_UPGRADE, 1, 1},
         true},
    };
    analysis->upgrades = pool_alloc(pool, COUNT_OF(options), sizeof *analysis->upgrades);
    double to_beat_us = 0;
    for (size_t i = 0; i < (node ? COUNT_OF(options) : 1); i++)
        to_beat_us = add_upgrade(analysis, options[i].text, settled_step_us(workload, options[i].scenario),
                                 options[i].widens ? to_beat_us : analysis->step_us);
}

struct analysis bottleneck_analyse(const struct status *status, const struct plan *plan, double speed,
                                   struct pool *pool)
{
    const struct workload workload = {.status = status,
                                      .footprint =
                                          plan ? footprint_make(plan, (struct bytes){0}, pool) : NULL,
                                      .speed = speed};
    const struct scenario as_it_is = {.node = NULL, .zone = NULL, .rate = 1, .delay_divisor = 1, .speed = 1},
                          free_links = {
                              .node = NULL, .zone = NULL, .rate = 0, .delay_divisor = INFINITY, .speed = 1};
    struct analysis analysis = {0};
    list_zones(status, &analysis, pool);
    part_list parts = make_parts(&workload, as_it_is);
    if (plan && parts.count) {
        double weight = 0;
        vec_each (part, &parts)
            weight += part->weight;
        analysis.step_us = settled_step_us(&workload, as_it_is);
        analysis.efficiency = (double)plan->cells / weight * SECOND / analysis.step_us;
        bool is_link_bound = settled_step_us(&workload, free_links) < (1 - NOTICEABLE) * analysis.step_us;
        analysis.bottleneck = is_link_bound ? find_latest_link(&workload, &parts) : NULL;
        find_upgrades(&workload, &analysis, pool);
    }
    vec_free(&parts);
    return analysis;
}
