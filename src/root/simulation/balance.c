#include "root/simulation/balance.h"

#include "control/orders.h"
#include "job/footprint.h"
#include "jobtable/transitions.h"
#include "partition/cost.h"
#include "root/state/allocation.h"
#include "root/state/weights.h"

#include <assert.h>
#include <math.h>

#define SLACK 0.05
#define NOTABLE_SHARE 0.05
#define LEAST_MOVE_US (50.0 * MILLISECOND)
#define FIRST_MOVE_US_PER_BYTE 0.005

/* It has given its blocks up, but may still be saving what it had at that step. */
struct former_subdomain {
    uint64_t node;
    int64_t step, window;
};

/* A device's part of the field, for the credits. */
struct share {
    const char *name;
    int64_t cells;
};

void balance_init(struct balance *balance, const struct attempt *attempt, const struct faults *faults)
{
    *balance = (struct balance){
        .attempt = attempt, .faults = faults, .discounts = {.attempt = attempt, .frame = &balance->frame}};
}

void balance_end(struct balance *balance)
{
    pool_free(&balance->pool);
    balance->assignment = (struct assignment){0};
    balance->former.count = 0;
}

void balance_free(struct balance *balance)
{
    balance_end(balance);
    vec_free(&balance->former);
    vec_free(&balance->discounts.discounted);
}

static uint64_t device_key(uint64_t node, int64_t device)
{
    return hash_pair(node, (uint64_t)device);
}

part_list balance_parts(const struct balance *balance)
{
    const struct attempt *attempt = balance->attempt;
    const struct grid *grid = attempt->grid;
    const struct assignment *assignment = &balance->assignment;
    struct map owned = {0};
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        map_put(&owned, device_key(assignment->subdomains[i].node, assignment->subdomains[i].device),
                &assignment->subdomains[i]);
    part_list parts = weights_list(grid, attempt->spec);
    vec_each (part, &parts) {
        const struct node_report *node_report = grid_node_report(grid, part->node);
        const struct device_report *device_report = &node_report->device_reports[part->device];
        const struct subdomain *subdomain = map_get(&owned, device_key(part->node, part->device));
        if (device_report->spec_hash != attempt->spec->hash || !device_report->ready || *node_report->away ||
            node_report->leaving || graph_find(grid->peers->graph, part->node)->leaving ||
            !allocation_serves(grid, part->node, attempt->entry->record->job_key) ||
            faults_excludes(balance->faults, part->node, part->device))
            part->weight = 0;
        part->most_cells = plan_cells_within(attempt->spec->plan, node_report->devices[part->device].memory);
        if (subdomain) {
            part->had =
                subdomains_range(assignment->subdomains, (size_t)(subdomain - assignment->subdomains));
            part->had_cells = balance->shares[subdomain - assignment->subdomains].cells;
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

/* As suits the device with the largest subdomain, within what the overlap costs the smaller ones. */
static void choose_frame(struct balance *balance, const part_list *parts)
{
    const struct attempt *attempt = balance->attempt;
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
    const struct part *smallest = smallest_of_note(parts, largest, attempt->spec->plan->cells);
    if (!range_equal(smallest->had, balance->frame.overlap_of)) {
        balance->frame.overlap_of = smallest->had;
        balance->frame.overlap_cells = smallest->had_cells;
        balance->frame.overlap = cost_overlap(attempt->spec->plan, smallest->had);
    }
    const struct device_report *device_report =
        &grid_node_report(attempt->grid, largest->node)->device_reports[largest->device];
    balance->frame.steps = cost_frame_steps((double)largest->had_cells / largest->weight * SECOND,
                                            balance->frame.overlap, device_report->best_steps, delay_us);
}

static int64_t bytes_to_move(const struct balance *balance, const part_list *parts)
{
    const struct plan *plan = balance->attempt->spec->plan;
    int64_t kept = 0, begin = 0;
    vec_each (part, parts) {
        kept += layout_cells(&plan->layout, range_intersect(part->had, (struct range){begin, part->end}));
        begin = part->end;
    }
    return (plan->cells - kept) * plan->state.cell_bytes;
}

/* Makes the cut the next assignment, and leaves the parts as if it were in force. */
static void assign(struct balance *balance, part_list *parts, const struct array_key *start)
{
    const struct attempt *attempt = balance->attempt;
    struct grid *grid = attempt->grid;
    const struct assignment *old = &balance->assignment;
    struct pool pool = {0};
    struct assignment next = {.serial = ++grid->serial,
                              .attempt = attempt->id,
                              .number = start ? 0 : old->number + 1,
                              .job_key = attempt->entry->record->job_key,
                              .dataset = attempt->entry->record->dataset};
    next.before = pool_copy(&pool, old->subdomains, old->subdomains_count, sizeof *old->subdomains);
    next.before_count = old->subdomains_count;
    next.subdomains = pool_alloc(&pool, parts->count, sizeof *next.subdomains);
    struct share *shares = balance->shares = pool_alloc(&pool, parts->count, sizeof *shares);
    int64_t begin = 0;
    vec_each (part, parts) {
        assert(part->end >= begin);
        part->had = (struct range){begin, part->end};
        part->had_cells = layout_cells(&attempt->spec->plan->layout, part->had);
        begin = part->end;
        if (!part->had_cells)
            continue;
        const char *name = pool_text(&pool, graph_find(grid->peers->graph, part->node)->name);
        struct bytes survey = grid_node_report(grid, part->node)->device_reports[part->device].survey;
        next.survey = footprint_join(survey, next.subdomains_count ? next.survey : survey, &pool);
        shares[next.subdomains_count] = (struct share){.name = name, .cells = part->had_cells};
        next.subdomains[next.subdomains_count++] =
            (struct subdomain){.node = part->node, .device = part->device, .end = part->end};
    }
    assert(begin == attempt->spec->plan->layout.blocks && next.subdomains_count);
    if (start) {
        next.start = *start;
        next.sources = replicas_places(catalog_find(&grid->catalog, *start), spec_blocks(attempt->spec),
                                       grid->peers->graph, &pool, &next.sources_count);
        for (size_t i = 0; i < next.sources_count; i++)
            next.sources[i].address = NULL;
    }
    peers_send(grid->peers, grid->peers->id, MSG_ASSIGNMENT, &next, NULL);
    pool_free(&balance->pool);
    balance->pool = pool;
    balance->assignment = next;
    choose_frame(balance, parts);
}

static void apply_discounts(struct balance *balance, part_list *parts)
{
    if (discounts_apply(&balance->discounts, parts))
        balance->participants = 0;
}

void balance_start(struct balance *balance, part_list *parts, struct array_key start)
{
    const struct attempt *attempt = balance->attempt;
    balance->move_window = -1;
    balance->credited_to = start.step;
    balance->loss_us = 0;
    balance->frame.steps = 1;
    balance->participants = participants_of(parts);
    balance->weighed_at = attempt->grid->out->now;
    if (!balance->move_us_per_byte)
        balance->move_us_per_byte = FIRST_MOVE_US_PER_BYTE;
    apply_discounts(balance, parts);
    split_shares(&attempt->spec->plan->layout, parts);
    split_cut(&attempt->spec->plan->layout, parts);
    assign(balance, parts, &start);
}

static double move_cost_us(const struct balance *balance, double bytes)
{
    return LEAST_MOVE_US + bytes * balance->move_us_per_byte;
}

/* Returns whether the loss now exceeds what it would cost to end it. */
static bool count_loss(struct balance *balance, const part_list *parts)
{
    const struct attempt *attempt = balance->attempt;
    int64_t now = attempt->grid->out->now;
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
    double cost = move_cost_us(balance, misplaced * (double)attempt->spec->plan->state.cell_bytes);
    double remaining_us = attempt->step_us * (double)(attempt->spec->job->steps - attempt->granted);
    return balance->loss_us > cost && remaining_us * (1 - fair / slowest) > cost;
}

/* Rounding to whole blocks can leave a cut no better than the old one. */
static bool is_faster(const struct balance *balance, const part_list *parts)
{
    double before = 0, after = 0;
    int64_t begin = 0;
    vec_each (part, parts) {
        double cells =
            (double)layout_cells(&balance->attempt->spec->plan->layout, (struct range){begin, part->end});
        before = part->weight > 0 ? fmax(before, (double)part->had_cells / part_weight(part)) : before;
        after = part->weight > 0 ? fmax(after, cells / part_weight(part)) : after;
        begin = part->end;
    }
    return after < before * (1 - SLACK / 2);
}

static void begin_move(struct balance *balance, part_list *parts, int64_t bytes)
{
    const struct attempt *attempt = balance->attempt;
    /* The windows before the move are still the old devices'. */
    balance_add_credits(balance, attempt->granted);
    int64_t begin = 0;
    vec_each (part, parts) {
        if (part->had_cells && part->end == begin)
            vec_push(&balance->former, (struct former_subdomain){.node = part->node,
                                                                 .step = attempt->granted,
                                                                 .window = attempt->windows_done +
                                                                           (int64_t)attempt->windows.count});
        begin = part->end;
    }
    balance->move_window = attempt->windows_done + (int64_t)attempt->windows.count;
    balance->move_bytes = bytes;
    assign(balance, parts, NULL);
}

static enum balance_verdict review(struct balance *balance, part_list *parts)
{
    const struct layout *layout = &balance->attempt->spec->plan->layout;
    apply_discounts(balance, parts);
    if (split_shares(layout, parts))
        return BALANCE_NO_ROOM;
    choose_frame(balance, parts);
    bool has_new_participants = participants_of(parts) != balance->participants;
    if (!has_new_participants && !count_loss(balance, parts))
        return BALANCE_STAYS;
    balance->participants = participants_of(parts);
    balance->loss_us = 0;
    split_cut(layout, parts);
    int64_t bytes = bytes_to_move(balance, parts);
    if (!bytes || (!has_new_participants && !is_faster(balance, parts)))
        return BALANCE_STAYS;
    begin_move(balance, parts, bytes);
    return BALANCE_MOVES;
}

enum balance_verdict balance_review(struct balance *balance)
{
    if (balance_is_moving(balance))
        return BALANCE_STAYS;
    part_list parts = balance_parts(balance);
    enum balance_verdict verdict = review(balance, &parts);
    vec_free(&parts);
    return verdict;
}

void balance_on_window_done(struct balance *balance, const struct window *window)
{
    const struct attempt *attempt = balance->attempt;
    int64_t now = attempt->grid->out->now;
    if (!window->number || window->moves)
        balance->weighed_at = now;
    if (!window->moves)
        return;
    jobs_add_costs(attempt->entry, (struct traffic){.moved = balance->move_bytes}, 0);
    double took_us = (double)(now - attempt->window_done_at);
    if (took_us > LEAST_MOVE_US)
        balance->move_us_per_byte =
            (balance->move_us_per_byte + (took_us - LEAST_MOVE_US) / (double)balance->move_bytes) / 2;
    else
        balance->move_us_per_byte = fmin(balance->move_us_per_byte, FIRST_MOVE_US_PER_BYTE);
}

void balance_add_credits(struct balance *balance, int64_t step)
{
    size_t count = balance->assignment.subdomains_count;
    if (!count || step <= balance->credited_to)
        return;
    struct credit *credits = mem_zeroed(count, sizeof *credits);
    for (size_t i = 0; i < count; i++)
        credits[i] = (struct credit){.name = balance->shares[i].name,
                                     .cell_updates = (double)balance->shares[i].cells *
                                                     (double)(step - balance->credited_to)};
    jobs_add_credits(balance->attempt->entry, credits, count);
    balance->credited_to = step;
    free(credits);
}

const char *balance_find_loss(const struct balance *balance)
{
    const struct assignment *assignment = &balance->assignment;
    const struct graph *graph = balance->attempt->grid->peers->graph;
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        if (!graph_find(graph, assignment->subdomains[i].node))
            return "a node that held blocks was lost";
    for (size_t i = 0; balance_is_moving(balance) && i < assignment->before_count; i++)
        if (!graph_find(graph, assignment->before[i].node))
            return "a node was lost while it handed its blocks over";
    return NULL;
}

bool balance_uses(const struct balance *balance, uint64_t node)
{
    const struct assignment *assignment = &balance->assignment;
    if (subdomains_include(assignment->subdomains, assignment->subdomains_count, node))
        return true;
    vec_each (former, &balance->former)
        if (former->node == node)
            return true;
    return false;
}

void balance_release_former(struct balance *balance, int64_t outputs_reach, int64_t saving_window)
{
    for (size_t i = balance->former.count; i-- > 0;) {
        const struct former_subdomain *former = &balance->former.at[i];
        const struct node_report *report = grid_node_report(balance->attempt->grid, former->node);
        bool is_saved = outputs_reach > former->step && saving_window > former->window;
        /* Full disks must not keep a machine that has to go. */
        if (balance->attempt->windows_done > former->window && (is_saved || !report || *report->stuck))
            vec_remove(&balance->former, i);
    }
}
