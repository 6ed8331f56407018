#include "partition/placement.h"

#include "base/units.h"

#include <math.h>

enum {
    CELL_HALVINGS = 7,
    POLISHING_ROUNDS = 3,
    MOST_PARTS_POLISHED = 128, /* among more, a round takes long and one part's shape matters little */
    MOST_PARTS_NEATENED = 16,
};
#define TIME_PRECISION 1.002
/* The model is not exact, so more devices are used only if they bring a step down to this share. */
#define WORTH_SHARING 0.97
/* A device that would do less than this share of the work is called slow. */
#define NEGLIGIBLE_SHARE 0.05

/* How far a cut may move, as a share of the smaller side, to make both sides simpler. */
static const double NEATNESS[] = {0.01, 0.04, 0.1, 0.25};

/* The question of how many cells a part, or its zone, can take in a step of a given length. */
struct sizing {
    const struct exchange *exchange;
    const struct part *part;
    bool is_zone;
};

static bool fits(const struct sizing *sizing, double cells, double step_us)
{
    struct outline outline = outline_of_share(&sizing->exchange->footprint->plan->layout, cells);
    return (sizing->is_zone ? cost_of_uplink(sizing->exchange, sizing->part, &outline)
                            : cost_of_part(sizing->exchange, sizing->part, &outline).total_us) <= step_us;
}

/* It searches from above, as most of the field has less surface than half of it. */
static double most_within(const struct sizing *sizing, double most, double step_us)
{
    const struct plan *plan = sizing->exchange->footprint->plan;
    double least = (double)plan->cells / (double)plan->layout.blocks / 2, low = most;
    for (double shrink = 0.95; low >= least && !fits(sizing, low, step_us); shrink *= shrink) {
        most = low;
        low = low > least ? fmax(low * shrink, least) : 0;
    }
    for (int n = 0; n < CELL_HALVINGS && low >= least && most > TIME_PRECISION * low; n++) {
        double middle = sqrt(low * most);
        *(fits(sizing, middle, step_us) ? &low : &most) = middle;
    }
    return low >= least ? low : 0;
}

static struct part *end_of_zone(const part_list *parts, struct part *first)
{
    struct part *end = first;
    while (end < parts->at + parts->count && end->zone == first->zone)
        end++;
    return end;
}

static double sum_shares(const struct part *first, const struct part *end)
{
    double cells = 0;
    for (const struct part *part = first; part < end; part++)
        cells += part->fair_cells;
    return cells;
}

static void scale_shares(struct part *first, const struct part *end, double factor)
{
    for (struct part *part = first; part < end; part++)
        part->fair_cells *= factor;
}

/* Gives each part all that it can do in a step of this length. Returns the sum. */
static double fill(const struct exchange *exchange, part_list *parts, double step_us)
{
    const struct plan *plan = exchange->footprint->plan;
    vec_each (part, parts) {
        double most = fmin(split_room(&plan->layout, part), part->weight * step_us / SECOND);
        part->fair_cells = most_within(&(struct sizing){.exchange = exchange, .part = part}, most, step_us);
    }
    for (struct part *first = parts->at, *end; first < parts->at + parts->count; first = end) {
        end = end_of_zone(parts, first);
        double cells = sum_shares(first, end);
        struct sizing zone = {.exchange = exchange, .part = first, .is_zone = true};
        if (cells > 0)
            scale_shares(first, end, most_within(&zone, fmin(cells, (double)plan->cells), step_us) / cells);
    }
    return sum_shares(parts->at, parts->at + parts->count);
}

/* Whoever holds most of the field keeps it, as less would give it more surface. */
static void shed_excess(part_list *parts, double cells)
{
    struct part *end = parts->at + parts->count, *kept = end, *kept_end = end;
    for (struct part *first = parts->at; first < end; first = end_of_zone(parts, first)) {
        double held = sum_shares(first, end_of_zone(parts, first));
        if (2 * held > cells && held < cells)
            kept_end = end_of_zone(parts, kept = first);
    }
    vec_each (part, parts)
        if (2 * part->fair_cells > cells && part->fair_cells > sum_shares(kept, kept_end) - part->fair_cells)
            kept_end = (kept = part) + 1;
    double others = sum_shares(parts->at, kept) + sum_shares(kept_end, end);
    double factor = others > 0 ? fmax(cells - sum_shares(kept, kept_end), 0) / others : 0;
    scale_shares(parts->at, kept, factor);
    scale_shares(kept_end, end, factor);
}

/* Finds the shortest step in which the parts can do all cells. Returns false if their memory allows none. */
static bool solve(const struct exchange *exchange, part_list *parts, double enough_us)
{
    double cells = (double)exchange->footprint->plan->cells, weight = 0;
    vec_each (part, parts)
        weight += part->weight;
    double low = cells / weight * SECOND, high = enough_us;
    for (int tries = 0; fill(exchange, parts, high) < cells; tries++) {
        if (tries == CELL_HALVINGS)
            return false;
        low = high;
        high *= 2;
    }
    while (high > TIME_PRECISION * low) {
        double middle = sqrt(low * high);
        *(fill(exchange, parts, middle) < cells ? &low : &high) = middle;
    }
    fill(exchange, parts, high);
    shed_excess(parts, cells);
    return true;
}

static struct placement weigh(const struct footprint *footprint, const part_list *parts)
{
    int64_t steps = cost_best_frame(footprint, parts);
    return (struct placement){.frame_steps = steps, .step_us = cost_of_cut(footprint, parts, steps)};
}

static struct placement weigh_shares(const struct footprint *footprint, part_list *parts)
{
    const struct layout *layout = &footprint->plan->layout;
    for (struct part *first = parts->at, *end; first < parts->at + parts->count; first = end) {
        end = end_of_zone(parts, first);
        struct outline zone = outline_of_share(layout, sum_shares(first, end));
        for (struct part *part = first; part < end; part++) {
            part->outline = outline_of_share(layout, part->fair_cells);
            part->zone_outline = zone;
        }
    }
    return weigh(footprint, parts);
}

struct placement placement_share_among_all(const struct footprint *footprint, part_list *parts)
{
    if (split_shares(&footprint->plan->layout, parts))
        return (struct placement){.frame_steps = 1, .step_us = INFINITY};
    return weigh_shares(footprint, parts);
}

static part_list copy_parts(const part_list *parts)
{
    part_list copy = {0};
    vec_each (part, parts)
        vec_push(&copy, *part);
    return copy;
}

/* Takes the trial over if its step is shorter than this share of the best one's. */
static void keep_better(part_list *parts, struct placement *best, const part_list *trial,
                        struct placement tried, double share)
{
    if (!(tried.step_us < share * best->step_us))
        return;
    *best = tried;
    for (size_t i = 0; i < parts->count; i++) {
        parts->at[i].fair_cells = trial->at[i].fair_cells;
        parts->at[i].end = trial->at[i].end;
        parts->at[i].outline = trial->at[i].outline;
        parts->at[i].zone_outline = trial->at[i].zone_outline;
    }
}

/* The best shares depend on the frame, and the best frame on the shares. */
static void try_sharing(const struct footprint *footprint, part_list *parts, struct placement *best,
                        part_list *trial)
{
    struct placement tried = placement_share_among_all(footprint, trial);
    struct company company = cost_company(trial);
    double to_beat_us = WORTH_SHARING * best->step_us;
    for (int64_t round = 0, solved_for = 0; company.devices > 1; round++) {
        keep_better(parts, best, trial, tried, fmin(to_beat_us / best->step_us, 1));
        struct exchange exchange = cost_exchange(footprint, company, tried.frame_steps);
        if (round == 2 || tried.frame_steps == solved_for || !solve(&exchange, trial, tried.step_us))
            break;
        solved_for = tried.frame_steps;
        tried = weigh_shares(footprint, trial);
    }
}

/* Of the devices with room for all cells; NULL if none has. */
static const struct part *fastest_alone(const struct footprint *footprint, const part_list *parts)
{
    const struct part *fastest = NULL;
    double least_us = INFINITY, cells = (double)footprint->plan->cells;
    vec_each (part, parts) {
        double step_us = cells / part->weight * SECOND + (double)part->stall_us;
        if (part->weight > 0 && part->most_cells >= footprint->plan->cells && step_us < least_us) {
            least_us = step_us;
            fastest = part;
        }
    }
    return fastest;
}

/* Tries one device, then all of its node's, then all. */
struct placement placement_share(const struct footprint *footprint, part_list *parts)
{
    struct placement best = {.frame_steps = 1, .step_us = INFINITY};
    const struct part *fastest = fastest_alone(footprint, parts);
    part_list trial = copy_parts(parts);
    if (fastest) {
        vec_each (part, &trial)
            part->weight = part - trial.at == fastest - parts->at ? part->weight : 0;
        keep_better(parts, &best, &trial, placement_share_among_all(footprint, &trial), 1);
        for (size_t i = 0; i < parts->count; i++)
            trial.at[i].weight = parts->at[i].node == fastest->node ? parts->at[i].weight : 0;
        try_sharing(footprint, parts, &best, &trial);
    }
    for (size_t i = 0; i < parts->count; i++)
        trial.at[i].weight = parts->at[i].weight;
    try_sharing(footprint, parts, &best, &trial);
    vec_free(&trial);
    return isinf(best.step_us) ? placement_share_among_all(footprint, parts) : best;
}

void placement_outline(const struct layout *layout, part_list *parts)
{
    int64_t begin = 0;
    for (struct part *first = parts->at, *end; first < parts->at + parts->count; first = end) {
        end = end_of_zone(parts, first);
        struct outline zone = outline_of_range(layout, (struct range){begin, end[-1].end});
        for (struct part *part = first; part < end; begin = part++->end) {
            part->outline = outline_of_range(layout, (struct range){begin, part->end});
            part->zone_outline = zone;
        }
    }
}

/* Takes from the parts that their real shape has made slower than the others. */
static void even_out(const struct footprint *footprint, part_list *parts, int64_t frame_steps)
{
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), frame_steps);
    part_list paced = copy_parts(parts);
    vec_each (part, &paced)
        part->weight = part->outline.cells > 0
                           ? part->outline.cells / cost_of_part(&exchange, part, &part->outline).total_us
                           : 0;
    bool has_room = !split_shares(&footprint->plan->layout, &paced);
    for (size_t i = 0; has_room && i < parts->count; i++)
        parts->at[i].fair_cells = paced.at[i].fair_cells;
    vec_free(&paced);
}

struct placement placement_cut(const struct footprint *footprint, part_list *parts)
{
    const struct layout *layout = &footprint->plan->layout;
    struct placement best = {.frame_steps = 1, .step_us = INFINITY};
    part_list trial = copy_parts(parts);
    int64_t holders = cost_company(parts).devices;
    size_t ways = holders > 1 && holders <= MOST_PARTS_NEATENED ? COUNT_OF(NEATNESS) : 1;
    for (int round = holders > 1 && holders <= MOST_PARTS_POLISHED ? POLISHING_ROUNDS : 1; round > 0;
         round--) {
        for (size_t way = ways; way-- > 0;) {
            split_cut(layout, &trial, NEATNESS[way]);
            placement_outline(layout, &trial);
            keep_better(parts, &best, &trial, weigh(footprint, &trial), 1 / TIME_PRECISION);
        }
        even_out(footprint, &trial, best.frame_steps);
    }
    vec_free(&trial);
    return best;
}

enum hindrance placement_hindrance(const struct footprint *footprint, const struct part *part,
                                   struct placement placement)
{
    double all = (double)footprint->plan->cells, cells = part->weight * placement.step_us / SECOND;
    struct outline outline = outline_of_share(&footprint->plan->layout, cells * all / (all + cells));
    struct exchange exchange =
        cost_exchange(footprint, (struct company){.devices = 2, .is_networked = true}, 1);
    struct step_cost cost = cost_of_part(&exchange, part, &outline);
    double uplink_us = cost_of_uplink(&exchange, part, &outline);
    double rest_us = cost.work / part->weight * SECOND + cost.handling_us;
    if (part->stall_us)
        return HINDRANCE_STALLS;
    if (fmax(cost.link_us, uplink_us) > rest_us)
        return cost.link_us >= uplink_us ? HINDRANCE_LINK : HINDRANCE_UPLINK;
    return cells < NEGLIGIBLE_SHARE * all ? HINDRANCE_SLOW : HINDRANCE_OVERHEAD;
}
