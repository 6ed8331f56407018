#include "root/simulation/audits.h"

#include "job/cone.h"
#include "jobtable/job_history.h"
#include "jobtable/transitions.h"

#include <inttypes.h>
#include <math.h>

#define SHARE 0.02
#define LEAST_GAP_US (2 * SECOND)
/* Half of the share is for what the estimate misses. */
#define WANTED_COST_US (SHARE * LEAST_GAP_US / 2)
/* A sample's cells leave one worker, enter another, and are hashed in both. */
#define HANDLING_US_PER_BYTE 0.004
#define COMMANDS_US 1000.0
/* A worker loads the kernel again for its first audit. It is in the cache by then. */
#define LONGEST_RELOAD_US (200 * MILLISECOND)

enum {
    MOST_STEPS = 4, /* a longer frame has a cone that is mostly border */
    /* For so long one that is due lets checkpoints go first. With long steps each pays for an audit, and to
     * hold a checkpoint up for a few of them makes every failure dearer. */
    YIELDING_STEPS = 32,
    AUDIT_TIMEOUTS = 6 /* one for each device that may be asked, and one more */
};

void audits_free(struct audits *audits)
{
    vec_free(&audits->awaited);
}

static int64_t stepped_us(const struct audits *audits)
{
    return audits->attempt->entry->record->stepping_us;
}

static void pay(struct audits *audits)
{
    int64_t cost_us = audits->longest_us + llround(audits->unmeasured_us);
    audits->paid_at += llround((double)cost_us / SHARE);
    audits->look_at = max64(audits->look_at, audits->paid_at);
    audits->phase = AUDIT_NONE;
}

void audits_end(struct audits *audits)
{
    if (audits->phase == AUDIT_UNDER_WAY)
        pay(audits);
    audits->phase = AUDIT_NONE;
}

/* A device whose compiler finds more to read than the others' would miss cells. */
static bool may_be_spare(const struct audits *audits, const struct part *part)
{
    if (part->had_cells || part->weight <= 0 || part->stall_us)
        return false;
    struct pool pool = {0};
    struct bytes ours = audits->balance->assignment.survey;
    struct bytes joined = footprint_join(ours, devices_report(audits->attempt, part)->survey, &pool);
    bool is_covered = joined.size == ours.size && (!ours.size || !memcmp(joined.data, ours.data, ours.size));
    pool_free(&pool);
    return is_covered;
}

/* What the slowest of those that take part can do. */
struct panel {
    double weight, spare_weight, link_rate, pass_cost;
    int64_t room, delay_us, load_us;
};

static void join_panel(struct panel *panel, const struct audits *audits, const struct part *part)
{
    const struct grid *grid = audits->attempt->grid;
    panel->load_us = max64(panel->load_us, devices_report(audits->attempt, part)->load_us);
    panel->room =
        min64(panel->room,
              cone_room(devices_node_report(audits->attempt, part->node)->devices[part->device].memory));
    if (part->link_rate > 0 && grid->peers->graph->count > 1)
        panel->link_rate = fmin(panel->link_rate, part->link_rate);
    if (!part->had_cells)
        panel->spare_weight = fmin(panel->spare_weight, part->weight);
    if (!part->had_cells || part->weight <= 0)
        return;
    panel->weight = fmin(panel->weight, part->weight);
    panel->pass_cost = fmax(panel->pass_cost, part->pass_cost);
    panel->delay_us = max64(panel->delay_us, max64(part->link_delay_us, part->uplink_delay_us));
}

/* Spares make the number of devices up to three. Those with the fastest links are taken. */
static struct panel form_panel(struct audits *audits)
{
    struct panel panel = {
        .weight = INFINITY, .spare_weight = INFINITY, .link_rate = INFINITY, .room = INT64_MAX};
    part_list parts = balance_parts(audits->balance);
    vec_each (part, &parts)
        if (part->had_cells)
            join_panel(&panel, audits, part);
    audits->order = (struct audit_order){.spares = audits->spares};
    while (audits->balance->assignment.subdomains_count + audits->order.spares_count <=
           COUNT_OF(audits->spares)) {
        struct part *best = NULL;
        vec_each (part, &parts)
            if ((!best || part->link_rate > best->link_rate) && may_be_spare(audits, part))
                best = part;
        if (!best)
            break;
        join_panel(&panel, audits, best);
        audits->spares[audits->order.spares_count++] =
            (struct subdomain){.node = best->node, .device = best->device};
        best->weight = 0;
    }
    vec_free(&parts);
    return panel;
}

/* No step waits for a spare, but the job's end would, and the device that asks it gives up after a timeout.
 */
static double spare_time_us(const struct attempt *attempt)
{
    double left_us = attempt->step_us * (double)(attempt->spec->job->steps - attempt->granted);
    return fmin(left_us, (double)min64(LEAST_GAP_US, peers_timeout(attempt->grid->peers)) / 2);
}

/* Takes the largest sample that is cheap and fits, or else one block. Returns what the workers will spend. */
static double size_sample(struct audits *audits, const struct panel *panel)
{
    const struct footprint *footprint = audits->balance->footprint;
    const struct plan *plan = footprint->plan;
    const struct placement *placement = &audits->balance->placement;
    struct audit_order *order = &audits->order;
    order->steps = placement->framing.is_thin ? 1 : clamp64(placement->framing.steps, 1, MOST_STEPS);
    /* A frame that is cut short costs another pass through memory, and another exchange. */
    bool cuts_frame = placement->framing.is_thin || order->steps < placement->framing.steps;
    double cut_us = cuts_frame ? panel->pass_cost * placement->step_us + (double)panel->delay_us : 0;
    int64_t share = divide_up(plan->layout.blocks, (int64_t)audits->balance->assignment.subdomains_count);
    for (order->blocks = min64(plan->state.chunk_blocks, share);; order->blocks /= 2) {
        int64_t begin = (plan->layout.blocks - order->blocks) / 2;
        struct range blocks = {begin, begin + order->blocks};
        double cells = (double)cone_cells(footprint, blocks, order->steps);
        double bytes = cells * (double)plan->state.cell_bytes, link_us = bytes / panel->link_rate * SECOND;
        double updates = cells * ((double)order->steps + panel->pass_cost);
        double work_us = COMMANDS_US + bytes * HANDLING_US_PER_BYTE + updates / panel->weight * SECOND;
        bool is_cheap = work_us + link_us <= WANTED_COST_US &&
                        updates / panel->spare_weight * SECOND <= spare_time_us(audits->attempt);
        audits->unmeasured_us = cut_us + link_us;
        if (order->blocks == 1 || (is_cheap && cone_memory(footprint, blocks, order->steps) <= panel->room))
            return work_us;
    }
}

/* An audit is due once the job has run long enough to afford it. */
static void plan_next(struct audits *audits)
{
    struct panel panel = form_panel(audits);
    double cost_us = size_sample(audits, &panel) + audits->unmeasured_us;
    if (!audits->has_audited)
        cost_us += (double)clamp64(panel.load_us, 0, LONGEST_RELOAD_US);
    int64_t wait_us = llround(fmin(cost_us / SHARE, DAY)), now_us = stepped_us(audits);
    if (!audits->paid_at)
        audits->paid_at = now_us;
    if (now_us < audits->paid_at + wait_us) {
        audits->look_at = min64(audits->paid_at + wait_us,
                                now_us + peers_scaled(audits->attempt->grid->peers, LEAST_GAP_US));
        return;
    }
    /* What was not spent is not saved up. */
    audits->paid_at = now_us - wait_us;
    audits->phase = AUDIT_DUE;
    audits->due_step = audits->attempt->granted;
}

bool audits_need_memory(const struct audits *audits)
{
    return audits->phase == AUDIT_UNDER_WAY ||
           (audits->phase == AUDIT_DUE && audits->attempt->granted - audits->due_step >= YIELDING_STEPS);
}

static void collect_reports(struct audits *audits)
{
    for (; audits->awaited.count; audits->awaited.count--) {
        const struct device_report *report = devices_find_report(audits->attempt, vec_last(&audits->awaited));
        if (!report)
            continue;
        if (report->audit != audits->order.tag)
            return;
        audits->has_gap |= report->is_unheard;
        audits->longest_us = clamp64(report->audit_us, audits->longest_us, HOUR);
    }
}

/* Once is enough: if the cause is memory, every audit fares alike. */
static void tell_of_gap(struct audits *audits)
{
    static const char cause[] =
        "an audit does not count, as no device had the memory or the time to compute a "
        "sample again. If `audits` stays 0, raise the nodes' --memory";
    const struct attempt *attempt = audits->attempt;
    audits->has_told_gap = true;
    outbox_log(attempt->grid->out, "job %" PRId64 ": %s", attempt->entry->record->id, cause);
    job_history_note(attempt->grid->jobs, attempt->entry, "audit", "%s", cause);
}

void audits_advance(struct audits *audits)
{
    const struct attempt *attempt = audits->attempt;
    if (audits->phase == AUDIT_UNDER_WAY && audits->given_up_at) {
        collect_reports(audits);
        if (audits->has_gap && !audits->has_told_gap)
            tell_of_gap(audits);
        if (!audits->awaited.count && !audits->has_gap)
            jobs_count_audit(attempt->entry);
        if (!audits->awaited.count || outbox_due(attempt->grid->out, audits->given_up_at))
            pay(audits);
    }
    if (audits->phase == AUDIT_NONE && job_is_audited(attempt->spec->job) && attempt->windows_done > 1 &&
        stepped_us(audits) >= audits->look_at && !balance_is_moving(audits->balance))
        plan_next(audits);
}

void audits_on_window(struct audits *audits, struct window *window)
{
    const struct assignment *assignment = &audits->balance->assignment;
    struct grid *grid = audits->attempt->grid;
    if (audits->phase != AUDIT_DUE || balance_is_moving(audits->balance))
        return;
    /* Blocks may have moved since it fell due. */
    struct panel panel = form_panel(audits);
    size_sample(audits, &panel);
    audits->order.tag = outbox_new_id(grid->out);
    window->audit = audits->order;
    audits->phase = AUDIT_UNDER_WAY;
    audits->has_audited = true;
    audits->has_gap = false;
    audits->window = window->number;
    audits->given_up_at = audits->longest_us = 0;
    audits->look_at = stepped_us(audits) + peers_scaled(grid->peers, LEAST_GAP_US);
    audits->awaited.count = 0;
    for (size_t i = 0; i < assignment->subdomains_count; i++)
        vec_push(&audits->awaited, assignment->subdomains[i]);
}

void audits_on_window_done(struct audits *audits, const struct window *window)
{
    const struct grid *grid = audits->attempt->grid;
    if (audits->phase != AUDIT_UNDER_WAY || window->number != audits->window)
        return;
    audits->given_up_at = grid->out->now + AUDIT_TIMEOUTS * peers_timeout(grid->peers);
    /* Its steps were taken back. */
    if (window->to == window->from)
        audits->phase = AUDIT_NONE;
}
