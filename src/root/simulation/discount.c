/* Keeps slow links from holding a job back: their devices count for less in the split, or for nothing. */
#include "partition/cost.h"
#include "root/simulation/coordinator.h"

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

static double discount_of(const struct coordinator *coordinator, const struct part *part)
{
    vec_each (known, &coordinator->balance.discounted)
        if (known->node == part->node && known->device == part->device)
            return known->discount;
    return 0;
}

static bool is_link_bound(const struct coordinator *coordinator, const part_list *parts)
{
    vec_each (part, parts) {
        if (part->is_local || !part->had_cells || part->weight <= 0)
            continue;
        /* An estimate from one device's surface is enough to rule most grids out. */
        double halo_cells = 2 * coordinator->balance.overlap * (double)coordinator->balance.overlap_cells;
        double link_us = (double)part->link_delay_us / (double)coordinator->balance.frame_steps;
        if (part->link_rate > 0)
            link_us +=
                halo_cells * (double)coordinator->spec->plan->state.cell_bytes / part->link_rate * SECOND;
        if (halo_cells > 0 && 2 * link_us > (double)part->had_cells / part->weight * SECOND)
            return true;
    }
    return false;
}

static void reconsider(struct coordinator *coordinator, part_list *parts)
{
    const struct plan *plan = coordinator->spec->plan;
    struct balance *balance = &coordinator->balance;
    if (split_shares(&plan->layout, parts))
        return;
    split_cut(&plan->layout, parts);
    double now_us = cost_of_cut(plan, parts, balance->frame_steps);
    double fitted_us = cost_fit_links(plan, parts, balance->frame_steps);
    size_t count = 0;
    vec_each (part, parts)
        count += part->discount > 0;
    /* Any gain ends a discount, or one node among many could never come back. */
    if (fitted_us > (count < balance->discounted.count ? 1 : WORTH_CHANGING) * now_us)
        return;
    balance->discounted.count = 0;
    vec_each (part, parts)
        if (part->discount > 0)
            vec_push(&balance->discounted, *part);
    balance->participants = 0;
}

/* A discounted link may carry too little to show that it has recovered. One is tested at each review, so
 * that they do not share the sender's link. */
static void test_next_link(struct coordinator *coordinator, const part_list *parts)
{
    struct balance *balance = &coordinator->balance;
    struct tree *tree = coordinator->root->tree;
    int64_t gap_us = FIRST_LINK_TEST_GAP_US << min64(balance->link_test_rounds, MOST_DOUBLINGS);
    if (!balance->discounted.count) {
        balance->tested_at = tree->out->now;
        return;
    }
    if (tree->out->now < balance->tested_at + gap_us)
        return;
    uint64_t node = balance->discounted.at[balance->next_tested++ % balance->discounted.count].node;
    const struct part *sender = NULL;
    vec_each (part, parts)
        if (part->node != node && (!sender || part->had_cells > sender->had_cells))
            sender = part;
    if (sender && graph_find(tree->graph, node))
        tree_send(tree, sender->node, MSG_TEST_LINK, &(struct subject){node}, NULL);
    if (balance->next_tested < balance->discounted.count)
        return;
    balance->next_tested = 0;
    balance->link_test_rounds++;
    balance->tested_at = tree->out->now;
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
static bool has_measured_kernel(const struct coordinator *coordinator, const part_list *parts)
{
    vec_each (part, parts) {
        const struct device_report *device_report =
            &root_node_report(coordinator->root, part->node)->device_reports[part->device];
        if (device_report->spec_hash == coordinator->spec->hash && device_report->weight > 0)
            return true;
    }
    return false;
}

void discount_slow_links(struct coordinator *coordinator, part_list *parts)
{
    struct root *root = coordinator->root;
    struct balance *balance = &coordinator->balance;
    uint64_t host = 0;
    bool is_one_host = true;
    vec_each (part, parts) {
        uint64_t other = part->weight > 0 ? graph_find(root->tree->graph, part->node)->host : host;
        is_one_host &= !host || other == host;
        host = other;
    }
    vec_each (part, parts) {
        const struct node_report *node_report = root_node_report(root, part->node);
        part->link_rate = node_report->link_rate;
        part->link_delay_us = node_report->link_delay_us;
        part->discount = discount_of(coordinator, part);
    }
    double least_rate = is_one_host ? least_local_rate(parts) : 0;
    vec_each (part, parts)
        part->is_local = is_one_host && (!part->link_rate || part->link_rate > least_rate);
    if (!coordinator->windows_done || root->out->now < balance->links_at ||
        !has_measured_kernel(coordinator, parts))
        return;
    balance->links_at = root->out->now + tree_scaled(root->tree, REVIEW_GAP_US);
    test_next_link(coordinator, parts);
    if (!balance->discounted.count && !is_link_bound(coordinator, parts))
        return;
    reconsider(coordinator, parts);
    vec_each (part, parts)
        part->discount = discount_of(coordinator, part);
}
