#include "root/simulation/discount.h"

#include "partition/cost.h"

#include <math.h>

#define REVIEW_GAP_US SECOND
#define FIRST_LINK_TEST_GAP_US (4 * SECOND)
#define MOST_DOUBLINGS 10
/* New discounts move blocks, so they must promise a step this much shorter. */
#define WORTH_CHANGING 0.85
/* On one machine, a link this fast is only waiting for the processor, which the weights show already. */
#define LOCAL_BYTES_A_SECOND 25e6
/* On a crowded machine all links wait longer. There a link is slow if it has less than this share of the
 * others' rate, or less than crowding can explain. */
#define COMPARABLE_SHARE 0.25
#define CROWDED_BYTES_A_SECOND 1e6

static double discount_of(const struct discounts *discounts, const struct part *part)
{
    vec_each (known, &discounts->discounted)
        if (known->node == part->node && known->device == part->device)
            return known->discount;
    return 0;
}

static bool is_link_bound(const struct discounts *discounts, const part_list *parts)
{
    vec_each (part, parts) {
        if (part->is_local || !part->had_cells || part->weight <= 0)
            continue;
        /* An estimate from one device's surface is enough to rule most grids out. */
        double halo_cells = 2 * discounts->frame->overlap * (double)discounts->frame->overlap_cells;
        double link_us = (double)part->link_delay_us / (double)discounts->frame->steps;
        if (part->link_rate > 0)
            link_us += halo_cells * (double)discounts->attempt->spec->plan->state.cell_bytes /
                       part->link_rate * SECOND;
        if (halo_cells > 0 && 2 * link_us > (double)part->had_cells / part->weight * SECOND)
            return true;
    }
    return false;
}

/* Returns whether the discounts have changed. */
static bool reconsider(struct discounts *discounts, part_list *parts)
{
    const struct plan *plan = discounts->attempt->spec->plan;
    if (split_shares(&plan->layout, parts))
        return false;
    split_cut(&plan->layout, parts);
    double now_us = cost_of_cut(plan, parts, discounts->frame->steps);
    double fitted_us = cost_fit_links(plan, parts, discounts->frame->steps);
    size_t count = 0;
    vec_each (part, parts)
        count += part->discount > 0;
    /* Any gain ends a discount, or one node among many could never come back. */
    if (fitted_us > (count < discounts->discounted.count ? 1 : WORTH_CHANGING) * now_us)
        return false;
    discounts->discounted.count = 0;
    vec_each (part, parts)
        if (part->discount > 0)
            vec_push(&discounts->discounted, *part);
    return true;
}

/* A discounted link may carry too little to show that it has recovered. One is tested at each review, so
 * that they do not share the sender's link. */
static void test_next_link(struct discounts *discounts, const part_list *parts)
{
    struct peers *peers = discounts->attempt->grid->peers;
    int64_t gap_us = FIRST_LINK_TEST_GAP_US << min64(discounts->link_test_rounds, MOST_DOUBLINGS);
    if (!discounts->discounted.count) {
        discounts->tested_at = peers->out->now;
        return;
    }
    if (peers->out->now < discounts->tested_at + gap_us)
        return;
    uint64_t node = discounts->discounted.at[discounts->next_tested++ % discounts->discounted.count].node;
    const struct part *sender = NULL;
    vec_each (part, parts)
        if (part->node != node && (!sender || part->had_cells > sender->had_cells))
            sender = part;
    if (sender && graph_find(peers->graph, node))
        peers_send(peers, sender->node, MSG_TEST_LINK, &(struct subject){node}, NULL);
    if (discounts->next_tested < discounts->discounted.count)
        return;
    discounts->next_tested = 0;
    discounts->link_test_rounds++;
    discounts->tested_at = peers->out->now;
}

/* The rate above which a link on one machine is left alone. */
static double least_local_rate(const part_list *parts)
{
    double log_sum = 0, known = 0, slowest = INFINITY;
    int devices = 0;
    vec_each (part, parts) {
        devices += part->weight > 0;
        if (part->link_rate <= 0 || part->weight <= 0)
            continue;
        log_sum += log(part->link_rate);
        slowest = fmin(slowest, part->link_rate);
        known++;
    }
    if (devices <= 2) /* one link, and none to compare it with */
        return LOCAL_BYTES_A_SECOND;
    double others = known > 1 ? exp((log_sum - log(slowest)) / (known - 1)) : 0;
    return fmax(fmin(COMPARABLE_SHARE * others, LOCAL_BYTES_A_SECOND), CROWDED_BYTES_A_SECOND);
}

/* Until then the weights are the calibration's, whose light kernel would outrun links that suit the job. */
static bool has_measured_kernel(const struct discounts *discounts, const part_list *parts)
{
    vec_each (part, parts) {
        const struct device_report *device_report =
            &grid_node_report(discounts->attempt->grid, part->node)->device_reports[part->device];
        if (device_report->spec_hash == discounts->attempt->spec->hash && device_report->weight > 0)
            return true;
    }
    return false;
}

bool discounts_apply(struct discounts *discounts, part_list *parts)
{
    struct grid *grid = discounts->attempt->grid;
    uint64_t host = 0;
    bool is_one_host = true;
    vec_each (part, parts) {
        uint64_t other = part->weight > 0 ? graph_find(grid->peers->graph, part->node)->host : host;
        is_one_host &= !host || other == host;
        host = other;
    }
    vec_each (part, parts) {
        const struct node_report *node_report = grid_node_report(grid, part->node);
        part->link_rate = node_report->link_rate;
        part->link_delay_us = node_report->link_delay_us;
        part->discount = discount_of(discounts, part);
    }
    double least_rate = is_one_host ? least_local_rate(parts) : 0;
    vec_each (part, parts)
        part->is_local = is_one_host && (!part->link_rate || part->link_rate > least_rate);
    if (!discounts->attempt->windows_done || grid->out->now < discounts->links_at ||
        !has_measured_kernel(discounts, parts))
        return false;
    discounts->links_at = grid->out->now + peers_scaled(grid->peers, REVIEW_GAP_US);
    test_next_link(discounts, parts);
    if (!discounts->discounted.count && !is_link_bound(discounts, parts))
        return false;
    bool have_changed = reconsider(discounts, parts);
    vec_each (part, parts)
        part->discount = discount_of(discounts, part);
    return have_changed;
}
