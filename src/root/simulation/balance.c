#include "root/simulation/balance.h"

#include "control/orders.h"
#include "jobtable/job_history.h"
#include "jobtable/transitions.h"
#include "root/state/stored.h"

#include <assert.h>
#include <math.h>

#define LONGEST_TRIAL_US (100.0 * MILLISECOND)
#define SLACK 0.05
#define LEAST_MOVE_US (100.0 * MILLISECOND)
#define MOVE_US_PER_BYTE 0.005    /* beside the link's time */
enum { UNTIMED_FRAME_STEPS = 8 }; /* until it is measured, a kernel may cost a thousand times the guess */

/* It has given its blocks up, but may still be saving what it had at that step. */
struct former_subdomain {
    uint64_t node;
    int64_t step, window;
};

/* A device's part of the field. */
struct share {
    const char *name;
    struct outline outline, zone_outline;
};

void balance_init(struct balance *balance, const struct attempt *attempt, const struct faults *faults)
{
    *balance = (struct balance){.attempt = attempt, .faults = faults, .retests = {.attempt = attempt}};
}

void balance_end(struct balance *balance)
{
    pool_free(&balance->pool);
    balance->assignment = (struct assignment){0};
    balance->former.count = balance->credited_count = 0;
}

void balance_free(struct balance *balance)
{
    balance_end(balance);
    vec_free(&balance->former);
}

static uint64_t device_key(uint64_t node, int64_t device)
{
    return hash_pair(node, (uint64_t)device);
}

part_list balance_parts(const struct balance *balance)
{
    const struct assignment *assignment = &balance->assignment;
    struct map owned = {0};
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        map_put(&owned, device_key(assignment->subdomains[i].node, assignment->subdomains[i].device),
                &assignment->subdomains[i]);
    part_list parts = devices_list(balance->attempt, balance->faults);
    vec_each (part, &parts) {
        const struct subdomain *subdomain = map_get(&owned, device_key(part->node, part->device));
        if (!subdomain)
            continue;
        size_t index = (size_t)(subdomain - assignment->subdomains);
        part->had = subdomains_range(assignment->subdomains, index);
        part->outline = balance->shares[index].outline;
        part->zone_outline = balance->shares[index].zone_outline;
        part->had_cells = (int64_t)part->outline.cells;
    }
    map_free(&owned);
    return parts;
}

static uint64_t participants_of(const struct balance *balance, const part_list *parts)
{
    uint64_t participants = (uint64_t)balance->attempt->grid->link_tests.version;
    vec_each (part, parts)
        participants +=
            part->weight > 0 ? hash_pair(device_key(part->node, part->device), part->stall_us > 0) : 0;
    return participants;
}

static bool has_holder_that_must_go(const part_list *parts)
{
    vec_each (part, parts)
        if (part->had_cells && part->weight <= 0)
            return true;
    return false;
}

/* After a cut. */
static bool has_newcomer(const part_list *parts)
{
    vec_each (part, parts)
        if (!part->had_cells && part->outline.cells > 0)
            return true;
    return false;
}

/* For the parts with their present outlines. */
static void weigh_cut(struct balance *balance, const part_list *parts)
{
    balance->capacity = 0;
    vec_each (part, parts)
        balance->capacity += part->outline.cells > 0 ? part->weight : 0;
    struct framing framing = cost_best_framing(balance->footprint, parts);
    if (!devices_are_timed(balance->attempt, parts))
        framing.steps = min64(framing.steps, UNTIMED_FRAME_STEPS);
    balance->placement =
        (struct placement){.framing = framing, .step_us = cost_of_cut(balance->footprint, parts, framing)};
}

/* Whoever waits for several nodes with a job that is over in a moment wants to see them work. */
static bool is_trial_of_nodes(const struct balance *balance, const struct footprint *footprint,
                              part_list *parts)
{
    const struct job *job = footprint->plan->job;
    return balance->attempt->entry->has_awaited_nodes &&
           placement_share_among_all(footprint, parts).step_us * (double)(job->steps - job->start.step) <=
               LONGEST_TRIAL_US;
}

static struct placement share(const struct balance *balance, const struct footprint *footprint,
                              part_list *parts)
{
    const struct grid *grid = balance->attempt->grid;
    /* With no timing, the calibration's light kernel would outrun links that suit the job. */
    bool uses_all = grid->splits_among_all || !devices_are_timed(balance->attempt, parts);
    uses_all = uses_all || is_trial_of_nodes(balance, footprint, parts);
    return (uses_all ? placement_share_among_all : placement_share)(footprint, parts);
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
    balance->credited = pool_copy(&pool, balance->shares, old->subdomains_count, sizeof *balance->shares);
    balance->credited_count = old->subdomains_count;
    for (size_t i = 0; i < balance->credited_count; i++)
        balance->credited[i].name = pool_text(&pool, balance->credited[i].name);
    struct share *shares = balance->shares = pool_alloc(&pool, parts->count, sizeof *shares);
    next.survey = devices_survey(attempt, parts, &pool);
    balance->footprint = footprint_make(attempt->spec->plan, next.survey, &pool);
    int64_t begin = 0, zone = 0;
    vec_each (part, parts) {
        assert(part->end >= begin);
        zone += part > parts->at && part[-1].zone != part->zone;
        part->had = (struct range){begin, part->end};
        part->had_cells = layout_cells(&attempt->spec->plan->layout, part->had);
        begin = part->end;
        if (!part->had_cells)
            continue;
        const char *name = pool_text(&pool, graph_find(grid->peers->graph, part->node)->name);
        shares[next.subdomains_count] =
            (struct share){.name = name, .outline = part->outline, .zone_outline = part->zone_outline};
        next.subdomains[next.subdomains_count++] =
            (struct subdomain){.node = part->node, .device = part->device, .end = part->end, .zone = zone};
    }
    assert(begin == attempt->spec->plan->layout.blocks && next.subdomains_count);
    if (start) {
        next.start = *start;
        next.sources = stored_sources(grid, *start, spec_blocks(attempt->spec), &pool, &next.sources_count);
    }
    for (size_t i = 0; i < next.subdomains_count; i++)
        job_history_add_host(balance->attempt->entry, balance->shares[i].name);
    peers_send(grid->peers, grid->peers->id, MSG_ASSIGNMENT, &next, NULL);
    pool_free(&balance->pool);
    balance->pool = pool;
    balance->assignment = next;
    balance->weighed_on = 0;
    weigh_cut(balance, parts);
}

void balance_start(struct balance *balance, part_list *parts, struct array_key start)
{
    const struct attempt *attempt = balance->attempt;
    struct pool pool = {0};
    const struct footprint *footprint =
        footprint_make(attempt->spec->plan, devices_survey(attempt, parts, &pool), &pool);
    balance->move_window = -1;
    balance->credited_to = attempt->step;
    balance->loss_us = 0;
    balance->participants = participants_of(balance, parts);
    balance->weighed_at = attempt->grid->out->now;
    retests_start(&balance->retests);
    share(balance, footprint, parts);
    placement_cut(footprint, parts);
    assign(balance, parts, &start);
    pool_free(&pool);
}

/* The parts that have most to give or take decide. */
static double move_cost_us(const struct balance *balance, const part_list *parts)
{
    double longest_us = 0, cell_bytes = (double)balance->attempt->spec->plan->state.cell_bytes;
    vec_each (part, parts) {
        double us_per_byte = MOVE_US_PER_BYTE + (part->link_rate > 0 ? SECOND / part->link_rate : 0);
        longest_us =
            fmax(longest_us, fabs((double)part->had_cells - part->fair_cells) * cell_bytes * us_per_byte);
    }
    return LEAST_MOVE_US + longest_us;
}

/* Finding the best shares takes a while in a large grid, so it is done only when something has changed. */
static void reweigh(struct balance *balance, part_list *parts)
{
    uint64_t knowledge = hash_bytes(parts->at, parts->count * sizeof *parts->at);
    if (knowledge == balance->weighed_on)
        return;
    balance->weighed_on = knowledge;
    weigh_cut(balance, parts);
    part_list fair = {0};
    vec_each (part, parts)
        vec_push(&fair, *part);
    balance->fair_us = share(balance, balance->footprint, &fair).step_us;
    balance->move_us = move_cost_us(balance, &fair);
    vec_free(&fair);
}

static bool is_worth_moving(const struct balance *balance, double step_us, double move_us)
{
    const struct attempt *attempt = balance->attempt;
    /* The model's step has one round of each loop. */
    double rounds =
        attempt->spec->job->loops_count ? fmax(attempt->step_us / balance->placement.step_us, 1) : 1;
    return rounds * (balance->placement.step_us - step_us) *
               (double)(attempt->spec->job->steps - attempt->granted) >
           move_us;
}

/* Returns whether the loss now exceeds what it would cost to end it. */
static bool count_loss(struct balance *balance)
{
    int64_t now = balance->attempt->grid->out->now;
    double lost_share = 1 - SLACK - balance->fair_us / balance->placement.step_us;
    balance->loss_us = fmax(balance->loss_us + (double)(now - balance->weighed_at) * lost_share, 0);
    balance->weighed_at = now;
    return balance->loss_us > balance->move_us;
}

static void begin_move(struct balance *balance, part_list *parts, int64_t bytes)
{
    const struct attempt *attempt = balance->attempt;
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

/* A newcomer waits until its link is known. */
static void hold_back_untested(const struct balance *balance, part_list *parts)
{
    if (!devices_test_new_links(balance->attempt, parts))
        return;
    vec_each (part, parts)
        if (!part->had_cells && !link_tests_know(&balance->attempt->grid->link_tests, part->node))
            part->weight = 0;
}

/* A device that has no blocks yet takes no part in the samples, and would not know that one has met `until`.
 */
static bool may_end_sooner(const struct attempt *attempt)
{
    return attempt->spec->job->monitor.has_until && attempt->journal.next_sample <= attempt->granted;
}

/* With GRID_SPLIT=all. A device may have been too slow for a block when it came. */
static bool may_have_earned_block(const struct balance *balance, const part_list *parts)
{
    const struct plan *plan = balance->attempt->spec->plan;
    vec_each (part, parts)
        if (!part->had_cells && part->fair_cells * (double)plan->layout.blocks >= (double)plan->cells)
            return true;
    return false;
}

static enum balance_verdict review(struct balance *balance, part_list *parts)
{
    bool must_move = has_holder_that_must_go(parts);
    if (!must_move)
        hold_back_untested(balance, parts);
    if (split_shares(&balance->attempt->spec->plan->layout, parts,
                     layout_all(&balance->attempt->spec->plan->layout)))
        return BALANCE_NO_ROOM;
    bool has_news = participants_of(balance, parts) != balance->participants;
    must_move |= has_news && balance->attempt->grid->splits_among_all;
    bool may_admit = balance->attempt->grid->splits_among_all && may_have_earned_block(balance, parts);
    if (!must_move && !may_admit) {
        reweigh(balance, parts);
        if (!balance->attempt->grid->splits_among_all)
            retests_review(&balance->retests, balance->footprint, parts, balance->placement);
        if (!count_loss(balance) && !has_news)
            return BALANCE_STAYS;
    }
    balance->waits_to_move = may_end_sooner(balance->attempt);
    if (balance->waits_to_move)
        return BALANCE_WAITS;
    balance->participants = participants_of(balance, parts);
    balance->loss_us = 0;
    share(balance, balance->footprint, parts);
    double move_us = move_cost_us(balance, parts), step_us = placement_cut(balance->footprint, parts).step_us;
    int64_t bytes = bytes_to_move(balance, parts);
    /* Rounding to whole blocks can leave a cut no better than the old one. */
    bool gains =
        is_worth_moving(balance, step_us, move_us) &&
        ((has_news && has_newcomer(parts)) || step_us < (1 - SLACK / 2) * balance->placement.step_us);
    if (!bytes || !(must_move || gains || (may_admit && has_newcomer(parts))))
        return BALANCE_STAYS;
    begin_move(balance, parts, bytes);
    return BALANCE_MOVES;
}

enum balance_verdict balance_review(struct balance *balance)
{
    if (balance_is_moving(balance))
        return BALANCE_STAYS;
    if ((balance->waits_to_move && may_end_sooner(balance->attempt)) ||
        retests_advance(&balance->retests, &balance->assignment))
        return BALANCE_WAITS;
    balance->waits_to_move = false;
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
    balance_add_credits(balance, window->from);
    balance->credited_count = 0;
}

void balance_add_credits(struct balance *balance, int64_t step)
{
    const struct share *shares = balance->credited_count ? balance->credited : balance->shares;
    size_t count = balance->credited_count ? balance->credited_count : balance->assignment.subdomains_count;
    if (!count || step <= balance->credited_to)
        return;
    struct credit *credits = mem_zeroed(count, sizeof *credits);
    for (size_t i = 0; i < count; i++)
        credits[i] =
            (struct credit){.name = shares[i].name,
                            .cell_updates = shares[i].outline.cells * (double)(step - balance->credited_to)};
    jobs_add_credits(balance->attempt->entry, credits, count);
    balance->credited_to = step;
    free(credits);
}

void balance_on_truncation(struct balance *balance, int64_t step)
{
    vec_each (former, &balance->former)
        former->step = min64(former->step, step);
}

const struct node *balance_find_staller(const struct balance *balance)
{
    const struct grid *grid = balance->attempt->grid;
    const struct assignment *assignment = &balance->assignment;
    const struct node *staller = NULL;
    part_list parts = balance_parts(balance);
    bool has_room = !split_shares(&balance->attempt->spec->plan->layout, &parts,
                                  layout_all(&balance->attempt->spec->plan->layout));
    if (has_room)
        share(balance, balance->footprint, &parts);
    vec_each (part, &parts) {
        bool gives = balance_is_moving(balance) &&
                     range_length(subdomains_find(assignment->before, assignment->before_count, part->node,
                                                  part->device));
        if (has_room && part->stall_us && !devices_report(balance->attempt, part)->is_silent &&
            part->weight > 0 && part->fair_cells <= 0 && (part->had_cells || gives))
            staller = graph_find(grid->peers->graph, part->node);
    }
    vec_free(&parts);
    return staller;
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
