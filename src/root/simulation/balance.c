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

part_list balance_parts(const struct coordinator *coordinator)
{
    const struct root *root = coordinator->root;
    const struct assignment *assignment = &coordinator->assignment;
    struct map owned = {0};
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        map_put(&owned, device_key(assignment->subdomains[i].node, assignment->subdomains[i].device),
                &assignment->subdomains[i]);
    part_list parts = root_weigh_devices(root, coordinator->spec);
    vec_each (part, &parts) {
        const struct node_report *node_report = root_node_report(root, part->node);
        const struct device_report *device_report = &node_report->device_reports[part->device];
        const struct subdomain *subdomain = map_get(&owned, device_key(part->node, part->device));
        if (device_report->spec_hash != coordinator->spec->hash || !device_report->ready ||
            *node_report->away || node_report->leaving ||
            graph_find(root->tree->graph, part->node)->leaving ||
            !root_serves(root, part->node, coordinator->entry->record->job_key) ||
            faults_quarantines(coordinator, part->node, part->device))
            part->weight = 0;
        part->most_cells =
            plan_cells_within(coordinator->spec->plan, node_report->devices[part->device].memory);
        if (subdomain) {
            part->had =
                subdomains_range(assignment->subdomains, (size_t)(subdomain - assignment->subdomains));
            part->had_cells = coordinator->balance.shares[subdomain - assignment->subdomains].cells;
        }
    }
    map_free(&owned);
    return parts;
}

static uint64_t participants_of(const part_list *parts)
{
    uint64_t participants = 0;
    vec_each (part, parts)
        participants += part->weight > 0 ? device_key(part->node, part->device) : 0;
    return participants;
}

/* Of the devices that matter, the one whose work grows most with a frame's length. */
static const struct part *smallest_of_note(const part_list *parts, const struct part *largest, int64_t cells)
{
    const struct part *smallest = largest;
    vec_each (part, parts)
        if (part->had_cells < smallest->had_cells && (double)part->had_cells >= NOTABLE_SHARE * (double)cells)
            smallest = part;
    return smallest;
}

/* As suits the largest device's device, within what the overlap costs the smaller ones. */
static void choose_frame(struct coordinator *coordinator, const part_list *parts)
{
    struct balance *balance = &coordinator->balance;
    const struct part *largest = parts->at;
    int64_t delay_us = 0;
    balance->capacity = 0;
    vec_each (part, parts) {
        largest = part->had_cells > largest->had_cells ? part : largest;
        balance->capacity += part->had_cells ? part_weight(part) : 0;
        delay_us = part->had_cells ? max64(delay_us, part->link_delay_us) : delay_us;
    }
    if (largest->weight <= 0)
        return;
    const struct part *smallest = smallest_of_note(parts, largest, coordinator->spec->plan->cells);
    if (!range_equal(smallest->had, balance->overlap_of)) {
        balance->overlap_of = smallest->had;
        balance->overlap_cells = smallest->had_cells;
        balance->overlap = cost_overlap(coordinator->spec->plan, smallest->had);
    }
    const struct device_report *device_report =
        &root_node_report(coordinator->root, largest->node)->device_reports[largest->device];
    balance->frame_steps = cost_frame_steps((double)largest->had_cells / largest->weight * SECOND,
                                            balance->overlap, device_report->best_steps, delay_us);
}

static int64_t bytes_to_move(const struct coordinator *coordinator, const part_list *parts)
{
    const struct plan *plan = coordinator->spec->plan;
    int64_t kept = 0, begin = 0;
    vec_each (part, parts) {
        kept += layout_cells(&plan->layout, range_intersect(part->had, (struct range){begin, part->end}));
        begin = part->end;
    }
    return (plan->cells - kept) * plan->state.cell_bytes;
}

/* Makes the cut the next assignment, and leaves the parts as if it were in force. */
static void assign(struct coordinator *coordinator, part_list *parts, const struct array_key *start)
{
    struct root *root = coordinator->root;
    const struct assignment *old = &coordinator->assignment;
    struct pool pool = {0};
    struct assignment next = {.serial = ++root->serial,
                              .attempt = coordinator->attempt,
                              .number = start ? 0 : old->number + 1,
                              .job_key = coordinator->entry->record->job_key,
                              .dataset = coordinator->entry->record->dataset};
    next.before = pool_copy(&pool, old->subdomains, old->subdomains_count, sizeof *old->subdomains);
    next.before_count = old->subdomains_count;
    next.subdomains = pool_alloc(&pool, parts->count, sizeof *next.subdomains);
    struct share *shares = coordinator->balance.shares = pool_alloc(&pool, parts->count, sizeof *shares);
    int64_t begin = 0;
    vec_each (part, parts) {
        assert(part->end >= begin);
        part->had = (struct range){begin, part->end};
        part->had_cells = layout_cells(&coordinator->spec->plan->layout, part->had);
        begin = part->end;
        if (!part->had_cells)
            continue;
        const char *name = pool_text(&pool, graph_find(root->tree->graph, part->node)->name);
        shares[next.subdomains_count] = (struct share){.name = name, .cells = part->had_cells};
        next.subdomains[next.subdomains_count++] =
            (struct subdomain){.node = part->node, .device = part->device, .end = part->end};
    }
    assert(begin == coordinator->spec->plan->layout.blocks && next.subdomains_count);
    if (start) {
        next.start = *start;
        next.sources = replicas_places(catalog_find(&root->catalog, *start), spec_blocks(coordinator->spec),
                                       root->tree->graph, &pool, &next.sources_count);
        for (size_t i = 0; i < next.sources_count; i++)
            next.sources[i].address = NULL;
    }
    tree_send(root->tree, root->tree->id, MSG_ASSIGNMENT, &next, NULL);
    pool_free(&coordinator->pool);
    coordinator->pool = pool;
    coordinator->assignment = next;
    choose_frame(coordinator, parts);
}

void balance_start(struct coordinator *coordinator, part_list *parts, struct array_key start)
{
    struct balance *balance = &coordinator->balance;
    balance->move_window = -1;
    balance->credited_to = start.step;
    balance->loss_us = 0;
    balance->frame_steps = 1;
    balance->participants = participants_of(parts);
    balance->weighed_at = coordinator->root->out->now;
    if (!balance->move_us_per_byte)
        balance->move_us_per_byte = FIRST_MOVE_US_PER_BYTE;
    discount_slow_links(coordinator, parts);
    split_shares(&coordinator->spec->plan->layout, parts);
    split_cut(&coordinator->spec->plan->layout, parts);
    assign(coordinator, parts, &start);
}

static double move_cost_us(const struct balance *balance, double bytes)
{
    return LEAST_MOVE_US + bytes * balance->move_us_per_byte;
}

/* Returns whether the loss now exceeds what it would cost to end it. */
static bool count_loss(struct coordinator *coordinator, const part_list *parts)
{
    struct balance *balance = &coordinator->balance;
    int64_t now = coordinator->root->out->now;
    double slowest = 0, fair = 0, misplaced = 0;
    vec_each (part, parts) {
        if (part->weight <= 0)
            continue;
        slowest = fmax(slowest, (double)part->had_cells / part_weight(part));
        fair = fmax(fair, part->fair_cells / part_weight(part));
        misplaced += fabs((double)part->had_cells - part->fair_cells) / 2;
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
static bool is_faster(const struct coordinator *coordinator, const part_list *parts)
{
    double before = 0, after = 0;
    int64_t begin = 0;
    vec_each (part, parts) {
        double cells =
            (double)layout_cells(&coordinator->spec->plan->layout, (struct range){begin, part->end});
        before = part->weight > 0 ? fmax(before, (double)part->had_cells / part_weight(part)) : before;
        after = part->weight > 0 ? fmax(after, cells / part_weight(part)) : after;
        begin = part->end;
    }
    return after < before * (1 - SLACK / 2);
}

static void begin_move(struct coordinator *coordinator, part_list *parts, int64_t bytes)
{
    struct balance *balance = &coordinator->balance;
    /* The windows before the move are still the old devices'. */
    credits_add(coordinator, coordinator->granted);
    int64_t begin = 0;
    vec_each (part, parts) {
        if (part->had_cells && part->end == begin)
            vec_push(&balance->former,
                     (struct former_subdomain){.node = part->node,
                                               .step = coordinator->granted,
                                               .window = coordinator->windows_done +
                                                         (int64_t)coordinator->windows.count});
        begin = part->end;
    }
    balance->move_window = coordinator->windows_done + (int64_t)coordinator->windows.count;
    balance->move_bytes = bytes;
    assign(coordinator, parts, NULL);
}

static enum balance_verdict review(struct coordinator *coordinator, part_list *parts)
{
    struct balance *balance = &coordinator->balance;
    const struct layout *layout = &coordinator->spec->plan->layout;
    discount_slow_links(coordinator, parts);
    if (split_shares(layout, parts))
        return BALANCE_NO_ROOM;
    choose_frame(coordinator, parts);
    bool has_new_participants = participants_of(parts) != balance->participants;
    if (!has_new_participants && !count_loss(coordinator, parts))
        return BALANCE_STAYS;
    balance->participants = participants_of(parts);
    balance->loss_us = 0;
    split_cut(layout, parts);
    int64_t bytes = bytes_to_move(coordinator, parts);
    if (!bytes || (!has_new_participants && !is_faster(coordinator, parts)))
        return BALANCE_STAYS;
    begin_move(coordinator, parts, bytes);
    return BALANCE_MOVES;
}

enum balance_verdict balance_review(struct coordinator *coordinator)
{
    if (coordinator->windows_done <= coordinator->balance.move_window)
        return BALANCE_STAYS;
    part_list parts = balance_parts(coordinator);
    enum balance_verdict verdict = review(coordinator, &parts);
    vec_free(&parts);
    return verdict;
}

void balance_on_window_done(struct coordinator *coordinator, const struct window *window)
{
    struct balance *balance = &coordinator->balance;
    int64_t now = coordinator->root->out->now;
    if (!window->number || window->moves)
        balance->weighed_at = now;
    if (!window->moves)
        return;
    jobs_add_costs(coordinator->entry, (struct traffic){.moved = balance->move_bytes}, 0);
    double took_us = (double)(now - coordinator->window_done_at);
    if (took_us > LEAST_MOVE_US)
        balance->move_us_per_byte =
            (balance->move_us_per_byte + (took_us - LEAST_MOVE_US) / (double)balance->move_bytes) / 2;
    else
        balance->move_us_per_byte = fmin(balance->move_us_per_byte, FIRST_MOVE_US_PER_BYTE);
}
