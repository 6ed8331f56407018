/* Keeps slow links from holding a job back: their devices count for less in the split, or for nothing. */
#include "partition/cost.h"
#include "root/simulation/coordinator.h"

#include <math.h>

#define REVIEW_GAP_US SECOND
#define FIRST_SOUNDING_GAP_US (4 * SECOND)
#define MOST_DOUBLINGS 10
/* New discounts move blocks, so they must promise a step this much shorter. */
#define WORTH_CHANGING 0.85
/* On one machine, a link this fast is only waiting for the processor, which the weights show already. */
#define LOCAL_BYTES_A_SECOND 25e6
/* On a crowded machine all links wait longer. There a link is slow if it has less than this share of the
 * others' rate, or less than crowding can explain. */
#define COMPARABLE_SHARE 0.25
#define CROWDED_BYTES_A_SECOND 1e6

static double discount_of(const struct coordinator *coordinator, const struct claim *claim)
{
    vec_each (known, &coordinator->balance.discounted)
        if (known->node == claim->node && known->device == claim->device)
            return known->discount;
    return 0;
}

static bool is_link_bound(const struct coordinator *coordinator, const claim_list *claims)
{
    vec_each (claim, claims) {
        if (claim->is_local || !claim->had_cells || claim->weight <= 0)
            continue;
        /* An estimate from one owner's surface is enough to rule most grids out. */
        double halo_cells = 2 * coordinator->balance.overlap * (double)coordinator->balance.overlap_cells;
        double link_us = (double)claim->link_delay_us / (double)coordinator->balance.frame_steps;
        if (claim->link_rate > 0)
            link_us +=
                halo_cells * (double)coordinator->spec->plan->state.cell_bytes / claim->link_rate * SECOND;
        if (halo_cells > 0 && 2 * link_us > (double)claim->had_cells / claim->weight * SECOND)
            return true;
    }
    return false;
}

static void reconsider(struct coordinator *coordinator, claim_list *claims)
{
    const struct plan *plan = coordinator->spec->plan;
    struct balance *balance = &coordinator->balance;
    if (split_shares(&plan->layout, claims))
        return;
    split_cut(&plan->layout, claims);
    double now_us = cost_of_cut(plan, claims, balance->frame_steps);
    double fitted_us = cost_fit_links(plan, claims, balance->frame_steps);
    size_t count = 0;
    vec_each (claim, claims)
        count += claim->discount > 0;
    /* Any gain ends a discount, or one node among many could never come back. */
    if (fitted_us > (count < balance->discounted.count ? 1 : WORTH_CHANGING) * now_us)
        return;
    balance->discounted.count = 0;
    vec_each (claim, claims)
        if (claim->discount > 0)
            vec_push(&balance->discounted, *claim);
    balance->cast = 0;
}

/* A discounted link may carry too little to show that it has recovered. One is sounded at each review, so
 * that they do not share the sender's link. */
static void sound_next(struct coordinator *coordinator, const claim_list *claims)
{
    struct balance *balance = &coordinator->balance;
    struct tree *tree = coordinator->root->tree;
    int64_t gap_us = FIRST_SOUNDING_GAP_US << min64(balance->sounding_rounds, MOST_DOUBLINGS);
    if (!balance->discounted.count) {
        balance->sounded_at = tree->out->now;
        return;
    }
    if (tree->out->now < balance->sounded_at + gap_us)
        return;
    uint64_t node = balance->discounted.at[balance->next_sounded++ % balance->discounted.count].node;
    const struct claim *sender = NULL;
    vec_each (claim, claims)
        if (claim->node != node && (!sender || claim->had_cells > sender->had_cells))
            sender = claim;
    if (sender && chart_find(tree->chart, node))
        tree_send(tree, sender->node, MSG_SOUND, &(struct subject){node}, NULL);
    if (balance->next_sounded < balance->discounted.count)
        return;
    balance->next_sounded = 0;
    balance->sounding_rounds++;
    balance->sounded_at = tree->out->now;
}

/* The rate above which a link on one machine is left alone. */
static double least_local_rate(const claim_list *claims)
{
    double log_sum = 0, known = 0, slowest = INFINITY;
    int devices = 0;
    vec_each (claim, claims) {
        devices += claim->weight > 0;
        if (claim->link_rate <= 0 || claim->weight <= 0)
            continue;
        log_sum += log(claim->link_rate);
        slowest = fmin(slowest, claim->link_rate);
        known++;
    }
    if (devices <= 2) /* one link, and none to compare it with */
        return LOCAL_BYTES_A_SECOND;
    double others = known > 1 ? exp((log_sum - log(slowest)) / (known - 1)) : 0;
    return fmax(fmin(COMPARABLE_SHARE * others, LOCAL_BYTES_A_SECOND), CROWDED_BYTES_A_SECOND);
}

/* Until then the weights are the calibration's, whose light kernel would outrun links that suit the job. */
static bool has_measured_kernel(const struct coordinator *coordinator, const claim_list *claims)
{
    vec_each (claim, claims) {
        const struct gauge *gauge = &root_vitals(coordinator->root, claim->node)->gauges[claim->device];
        if (gauge->spec_hash == coordinator->spec->hash && gauge->weight > 0)
            return true;
    }
    return false;
}

void discount_slow_links(struct coordinator *coordinator, claim_list *claims)
{
    struct root *root = coordinator->root;
    struct balance *balance = &coordinator->balance;
    uint64_t host = 0;
    bool is_one_host = true;
    vec_each (claim, claims) {
        uint64_t other = claim->weight > 0 ? chart_find(root->tree->chart, claim->node)->host : host;
        is_one_host &= !host || other == host;
        host = other;
    }
    vec_each (claim, claims) {
        const struct vitals *vitals = root_vitals(root, claim->node);
        claim->link_rate = vitals->link_rate;
        claim->link_delay_us = vitals->link_delay_us;
        claim->discount = discount_of(coordinator, claim);
    }
    double least_rate = is_one_host ? least_local_rate(claims) : 0;
    vec_each (claim, claims)
        claim->is_local = is_one_host && (!claim->link_rate || claim->link_rate > least_rate);
    if (!coordinator->legs_done || root->out->now < balance->links_at ||
        !has_measured_kernel(coordinator, claims))
        return;
    balance->links_at = root->out->now + tree_scaled(root->tree, REVIEW_GAP_US);
    sound_next(coordinator, claims);
    if (!balance->discounted.count && !is_link_bound(coordinator, claims))
        return;
    reconsider(coordinator, claims);
    vec_each (claim, claims)
        claim->discount = discount_of(coordinator, claim);
}
