/* Who owns which blocks. They move when the cast changes, or once the time lost to unequal shares exceeds
 * what a move costs. */
#include "control/orders.h"
#include "partition/cost.h"
#include "root/simulation/coordinator.h"

#include <assert.h>
#include <math.h>

#define SLACK 0.05
#define NOTABLE_SHARE 0.05
#define LEAST_MOVE_US (50.0 * MILLISECOND)
#define FIRST_MOVE_US_PER_BYTE 0.005

static uint64_t device_key(uint64_t node, int64_t device)
{
    return hash_pair(node, (uint64_t)device);
}

claim_list balance_claims(const struct coordinator *coordinator)
{
    const struct root *root = coordinator->root;
    const struct assignment *assignment = &coordinator->assignment;
    struct map owned = {0};
    for (size_t i = 0; i < assignment->owners_count; i++)
        map_put(&owned, device_key(assignment->owners[i].node, assignment->owners[i].device),
                &assignment->owners[i]);
    claim_list claims = root_weigh_devices(root, coordinator->spec);
    vec_each (claim, &claims) {
        const struct vitals *vitals = root_vitals(root, claim->node);
        const struct gauge *gauge = &vitals->gauges[claim->device];
        const struct owner *owner = map_get(&owned, device_key(claim->node, claim->device));
        if (gauge->spec_hash != coordinator->spec->hash || !gauge->ready || *vitals->away ||
            vitals->leaving || chart_find(root->tree->chart, claim->node)->leaving ||
            !root_serves(root, claim->node, coordinator->entry->record->run) ||
            blame_benches(coordinator, claim->node, claim->device))
            claim->weight = 0;
        claim->most_cells = plan_cells_within(coordinator->spec->plan, vitals->devices[claim->device].memory);
        if (owner) {
            claim->had = owners_range(assignment->owners, (size_t)(owner - assignment->owners));
            claim->had_cells = coordinator->balance.shares[owner - assignment->owners].cells;
        }
    }
    map_free(&owned);
    return claims;
}

static uint64_t cast_of(const claim_list *claims)
{
    uint64_t cast = 0;
    vec_each (claim, claims)
        cast += claim->weight > 0 ? device_key(claim->node, claim->device) : 0;
    return cast;
}

/* Of the owners that matter, the one whose work grows most with a frame's length. */
static const struct claim *smallest_of_note(const claim_list *claims, const struct claim *largest,
                                            int64_t cells)
{
    const struct claim *smallest = largest;
    vec_each (claim, claims)
        if (claim->had_cells < smallest->had_cells &&
            (double)claim->had_cells >= NOTABLE_SHARE * (double)cells)
            smallest = claim;
    return smallest;
}

/* As suits the largest owner's device, within what the overlap costs the smaller ones. */
static void choose_frame(struct coordinator *coordinator, const claim_list *claims)
{
    struct balance *balance = &coordinator->balance;
    const struct claim *largest = claims->at;
    int64_t delay_us = 0;
    balance->capacity = 0;
    vec_each (claim, claims) {
        largest = claim->had_cells > largest->had_cells ? claim : largest;
        balance->capacity += claim->had_cells ? claim_pull(claim) : 0;
        delay_us = claim->had_cells ? max64(delay_us, claim->link_delay_us) : delay_us;
    }
    if (largest->weight <= 0)
        return;
    const struct claim *smallest = smallest_of_note(claims, largest, coordinator->spec->plan->cells);
    if (!range_equal(smallest->had, balance->overlap_of)) {
        balance->overlap_of = smallest->had;
        balance->overlap_cells = smallest->had_cells;
        balance->overlap = cost_overlap(coordinator->spec->plan, smallest->had);
    }
    const struct gauge *gauge = &root_vitals(coordinator->root, largest->node)->gauges[largest->device];
    balance->frame_steps = cost_frame_steps((double)largest->had_cells / largest->weight * SECOND,
                                            balance->overlap, gauge->best_steps, delay_us);
}

static int64_t bytes_to_move(const struct coordinator *coordinator, const claim_list *claims)
{
    const struct plan *plan = coordinator->spec->plan;
    int64_t kept = 0, begin = 0;
    vec_each (claim, claims) {
        kept += layout_cells(&plan->layout, range_intersect(claim->had, (struct range){begin, claim->end}));
        begin = claim->end;
    }
    return (plan->cells - kept) * plan->state.cell_bytes;
}

/* Makes the cut the next assignment, and leaves the claims as if it were in force. */
static void assign(struct coordinator *coordinator, claim_list *claims, const struct object *start)
{
    struct root *root = coordinator->root;
    const struct assignment *old = &coordinator->assignment;
    struct pool pool = {0};
    struct assignment next = {.serial = ++root->serial,
                              .attempt = coordinator->attempt,
                              .number = start ? 0 : old->number + 1,
                              .run = coordinator->entry->record->run,
                              .dataset = coordinator->entry->record->dataset};
    next.before = pool_copy(&pool, old->owners, old->owners_count, sizeof *old->owners);
    next.before_count = old->owners_count;
    next.owners = pool_alloc(&pool, claims->count, sizeof *next.owners);
    struct share *shares = coordinator->balance.shares = pool_alloc(&pool, claims->count, sizeof *shares);
    int64_t begin = 0;
    vec_each (claim, claims) {
        assert(claim->end >= begin);
        claim->had = (struct range){begin, claim->end};
        claim->had_cells = layout_cells(&coordinator->spec->plan->layout, claim->had);
        begin = claim->end;
        if (!claim->had_cells)
            continue;
        const char *name = pool_text(&pool, chart_find(root->tree->chart, claim->node)->name);
        shares[next.owners_count] = (struct share){.name = name, .cells = claim->had_cells};
        next.owners[next.owners_count++] =
            (struct owner){.node = claim->node, .device = claim->device, .end = claim->end};
    }
    assert(begin == coordinator->spec->plan->layout.blocks && next.owners_count);
    if (start) {
        next.start = *start;
        next.sources = stock_places(catalog_find(&root->catalog, *start), spec_blocks(coordinator->spec),
                                    root->tree->chart, &pool, &next.sources_count);
        for (size_t i = 0; i < next.sources_count; i++)
            next.sources[i].address = NULL;
    }
    tree_send(root->tree, root->tree->id, MSG_ASSIGNMENT, &next, NULL);
    pool_free(&coordinator->pool);
    coordinator->pool = pool;
    coordinator->assignment = next;
    choose_frame(coordinator, claims);
}

void balance_start(struct coordinator *coordinator, claim_list *claims, struct object start)
{
    struct balance *balance = &coordinator->balance;
    balance->move_leg = -1;
    balance->billed_to = start.step;
    balance->loss_us = 0;
    balance->frame_steps = 1;
    balance->cast = cast_of(claims);
    balance->weighed_at = coordinator->root->out->now;
    if (!balance->move_us_per_byte)
        balance->move_us_per_byte = FIRST_MOVE_US_PER_BYTE;
    discount_slow_links(coordinator, claims);
    split_shares(&coordinator->spec->plan->layout, claims);
    split_cut(&coordinator->spec->plan->layout, claims);
    assign(coordinator, claims, &start);
}

static double move_cost_us(const struct balance *balance, double bytes)
{
    return LEAST_MOVE_US + bytes * balance->move_us_per_byte;
}

/* Returns whether the loss now exceeds what it would cost to end it. */
static bool count_loss(struct coordinator *coordinator, const claim_list *claims)
{
    struct balance *balance = &coordinator->balance;
    int64_t now = coordinator->root->out->now;
    double slowest = 0, fair = 0, misplaced = 0;
    vec_each (claim, claims) {
        if (claim->weight <= 0)
            continue;
        slowest = fmax(slowest, (double)claim->had_cells / claim_pull(claim));
        fair = fmax(fair, claim->fair_cells / claim_pull(claim));
        misplaced += fabs((double)claim->had_cells - claim->fair_cells) / 2;
    }
    balance->loss_us =
        fmax(balance->loss_us + (double)(now - balance->weighed_at) * (1 - SLACK - fair / slowest), 0);
    balance->weighed_at = now;
    double cost = move_cost_us(balance, misplaced * (double)coordinator->spec->plan->state.cell_bytes);
    double remaining_us =
        coordinator->step_us * (double)(coordinator->spec->job->steps - coordinator->granted);
    return balance->loss_us > cost && remaining_us * (1 - fair / slowest) > cost;
}

/* Rounding to whole blocks can leave a cut no better than the old one. */
static bool is_faster(const struct coordinator *coordinator, const claim_list *claims)
{
    double before = 0, after = 0;
    int64_t begin = 0;
    vec_each (claim, claims) {
        double cells =
            (double)layout_cells(&coordinator->spec->plan->layout, (struct range){begin, claim->end});
        before = claim->weight > 0 ? fmax(before, (double)claim->had_cells / claim_pull(claim)) : before;
        after = claim->weight > 0 ? fmax(after, cells / claim_pull(claim)) : after;
        begin = claim->end;
    }
    return after < before * (1 - SLACK / 2);
}

static void begin_move(struct coordinator *coordinator, claim_list *claims, int64_t bytes)
{
    struct balance *balance = &coordinator->balance;
    /* The legs before the move are still the old owners'. */
    credits_bill(coordinator, coordinator->granted);
    int64_t begin = 0;
    vec_each (claim, claims) {
        if (claim->had_cells && claim->end == begin)
            vec_push(&balance->former,
                     (struct former_owner){.node = claim->node,
                                           .step = coordinator->granted,
                                           .leg = coordinator->legs_done + (int64_t)coordinator->legs.count});
        begin = claim->end;
    }
    balance->move_leg = coordinator->legs_done + (int64_t)coordinator->legs.count;
    balance->move_bytes = bytes;
    assign(coordinator, claims, NULL);
}

static enum balance_verdict review(struct coordinator *coordinator, claim_list *claims)
{
    struct balance *balance = &coordinator->balance;
    const struct layout *layout = &coordinator->spec->plan->layout;
    discount_slow_links(coordinator, claims);
    if (split_shares(layout, claims))
        return BALANCE_NO_ROOM;
    choose_frame(coordinator, claims);
    bool recast = cast_of(claims) != balance->cast;
    if (!recast && !count_loss(coordinator, claims))
        return BALANCE_STAYS;
    balance->cast = cast_of(claims);
    balance->loss_us = 0;
    split_cut(layout, claims);
    int64_t bytes = bytes_to_move(coordinator, claims);
    if (!bytes || (!recast && !is_faster(coordinator, claims)))
        return BALANCE_STAYS;
    begin_move(coordinator, claims, bytes);
    return BALANCE_MOVES;
}

enum balance_verdict balance_review(struct coordinator *coordinator)
{
    if (coordinator->legs_done <= coordinator->balance.move_leg)
        return BALANCE_STAYS;
    claim_list claims = balance_claims(coordinator);
    enum balance_verdict verdict = review(coordinator, &claims);
    vec_free(&claims);
    return verdict;
}

void balance_on_leg_done(struct coordinator *coordinator, const struct leg *leg)
{
    struct balance *balance = &coordinator->balance;
    int64_t now = coordinator->root->out->now;
    if (!leg->number || leg->moves)
        balance->weighed_at = now;
    if (!leg->moves)
        return;
    jobs_add_costs(coordinator->entry, (struct traffic){.moved = balance->move_bytes}, 0);
    double took_us = (double)(now - coordinator->leg_done_at);
    if (took_us > LEAST_MOVE_US)
        balance->move_us_per_byte =
            (balance->move_us_per_byte + (took_us - LEAST_MOVE_US) / (double)balance->move_bytes) / 2;
    else
        balance->move_us_per_byte = fmin(balance->move_us_per_byte, FIRST_MOVE_US_PER_BYTE);
}
