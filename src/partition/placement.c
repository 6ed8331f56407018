#include "partition/placement.h"

#include "base/units.h"
#include "partition/capacity.h"
#include "partition/zoning.h"

#include <math.h>

enum {
    SHARING_ROUNDS = 2,
    POLISHING_ROUNDS = 3,
    MOST_PARTS_POLISHED = 128, /* among more, a round takes long and one part's shape matters little */
    MOST_PARTS_NEATENED = 16,
};
/* A cut replaces a simpler one only if it brings a step down to this share. */
#define WORTH_REFINING 0.998
/* An uplink that takes this share of a step is holding it back. */
#define TIGHT_UPLINK 0.9
/* The model is not exact, so more devices are used only if they bring a step down to this share. */
#define WORTH_SHARING 0.97
/* A cut whose step is within this factor of what its shares promised is taken as it is. */
#define AS_EXPECTED 1.05
/* A device that would do less than this share of the work is called slow. */
#define NEGLIGIBLE_SHARE 0.1

/* How far a cut may move, as a share of the smaller side, to make both sides simpler. */
static const double NEATNESS[] = {0.01, 0.04, 0.1, 0.25};

static struct placement weigh(const struct footprint *footprint, const part_list *parts)
{
    struct framing framing = cost_best_framing(footprint, parts);
    return (struct placement){.framing = framing, .step_us = cost_of_cut(footprint, parts, framing)};
}

static struct placement weigh_shares(const struct footprint *footprint, part_list *parts)
{
    const struct layout *layout = &footprint->plan->layout;
    split_each_zone (zone, parts) {
        struct outline whole = outline_of_share(layout, split_fair_sum(&zone));
        vec_each (part, &zone) {
            part->outline = outline_of_share(layout, part->fair_cells);
            part->zone_outline = whole;
        }
    }
    return weigh(footprint, parts);
}

struct placement placement_share_among_all(const struct footprint *footprint, part_list *parts)
{
    if (split_shares(&footprint->plan->layout, parts, layout_all(&footprint->plan->layout)))
        return (struct placement){.framing.steps = 1, .step_us = INFINITY};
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

static bool is_same_framing(struct framing a, struct framing b)
{
    return a.steps == b.steps && a.is_thin == b.is_thin;
}

/* The best shares depend on the frame, and the best frame on the shares. But while a link sets the pace, the
 * frame that suits the devices does not show, so that one is tried too. */
static void try_sharing(const struct footprint *footprint, part_list *parts, struct placement *best,
                        part_list *trial)
{
    struct placement tried = placement_share_among_all(footprint, trial);
    struct company company = cost_company(trial);
    if (company.devices < 2)
        return;
    double to_beat_us = WORTH_SHARING * best->step_us;
    int64_t pass = min64(cost_best_pass(trial), footprint->plan->first_break);
    struct framing solved_for = {0};
    keep_better(parts, best, trial, tried, WORTH_SHARING);
    for (int round = 0; round <= SHARING_ROUNDS; round++) {
        struct framing next = round < SHARING_ROUNDS ? tried.framing : (struct framing){.steps = pass};
        if (round < SHARING_ROUNDS ? is_same_framing(next, solved_for) : tried.framing.steps >= pass)
            continue;
        struct exchange exchange = cost_exchange(footprint, company, next);
        if (!capacity_share(&exchange, trial, tried.step_us))
            break;
        solved_for = next;
        tried = weigh_shares(footprint, trial);
        keep_better(parts, best, trial, tried, fmin(to_beat_us / best->step_us, 1));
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

/* Takes the weights of all other devices, or of those on other nodes, away. */
static void keep_only(part_list *trial, const part_list *parts, const struct part *kept, bool keeps_node)
{
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->at[i];
        trial->at[i].weight = part == kept || (keeps_node && part->node == kept->node) ? part->weight : 0;
    }
}

/* Tries one device, then all of its node's, then all. */
static struct placement share_for_usual_shapes(const struct footprint *footprint, part_list *parts)
{
    struct placement best = {.framing.steps = 1, .step_us = INFINITY};
    const struct part *fastest = fastest_alone(footprint, parts);
    part_list trial = copy_parts(parts);
    if (fastest) {
        keep_only(&trial, parts, fastest, false);
        keep_better(parts, &best, &trial, placement_share_among_all(footprint, &trial), 1);
        keep_only(&trial, parts, fastest, true);
        try_sharing(footprint, parts, &best, &trial);
    }
    for (size_t i = 0; i < trial.count; i++)
        trial.at[i].weight = parts->at[i].weight;
    try_sharing(footprint, parts, &best, &trial);
    vec_free(&trial);
    return isinf(best.step_us) ? placement_share_among_all(footprint, parts) : best;
}

static double step_once_cut(const struct footprint *footprint, const part_list *parts,
                            const part_list *shares)
{
    part_list cut = copy_parts(parts);
    for (size_t i = 0; i < cut.count; i++)
        cut.at[i].fair_cells = shares->at[i].fair_cells;
    double step_us = placement_cut(footprint, &cut).step_us;
    vec_free(&cut);
    return step_us;
}

/* Leaves only the other holders a weight. Returns whether they have room for all cells. */
static bool drop_smallest_share(const struct layout *layout, part_list *parts)
{
    struct part *smallest = NULL;
    vec_each (part, parts) {
        part->weight = part->fair_cells > 0 ? part->weight : 0;
        if (part->weight > 0 && (!smallest || part->fair_cells < smallest->fair_cells))
            smallest = part;
    }
    if (smallest)
        smallest->weight = 0;
    return !split_shares(layout, parts, layout_all(layout));
}

/* A small share, made of whole blocks in whatever shape the curve has there, can cost more than it brings. */
static void try_fewer(const struct footprint *footprint, part_list *parts, struct placement *best)
{
    double cut_us = step_once_cut(footprint, parts, parts);
    if (cut_us <= AS_EXPECTED * best->step_us)
        return;
    part_list trial = copy_parts(parts);
    while (drop_smallest_share(&footprint->plan->layout, &trial)) {
        struct placement tried = share_for_usual_shapes(footprint, &trial);
        if (tried.step_us >= cut_us)
            break;
        double tried_cut_us = step_once_cut(footprint, parts, &trial);
        if (tried_cut_us < WORTH_REFINING * cut_us) {
            cut_us = tried_cut_us;
            keep_better(parts, best, &trial, tried, INFINITY);
        }
    }
    const struct part *fastest = fastest_alone(footprint, parts);
    if (fastest) {
        keep_only(&trial, parts, fastest, false);
        keep_better(parts, best, &trial, placement_share_among_all(footprint, &trial),
                    cut_us / best->step_us);
    }
    vec_free(&trial);
}

struct placement placement_share(const struct footprint *footprint, part_list *parts)
{
    struct placement best = share_for_usual_shapes(footprint, parts);
    int64_t holders = cost_company(parts).devices;
    if (isfinite(best.step_us) && holders > 1 && holders <= MOST_PARTS_NEATENED)
        try_fewer(footprint, parts, &best);
    return best;
}

static void set_outlines(const struct layout *layout, part_list *parts)
{
    int64_t begin = 0;
    split_each_zone (zone, parts) {
        struct outline whole = outline_of_range(layout, (struct range){begin, vec_last(&zone)->end});
        vec_each (part, &zone) {
            part->outline = outline_of_range(layout, (struct range){begin, part->end});
            part->zone_outline = whole;
            begin = part->end;
        }
    }
}

/* Takes from the parts that their real shape has made slower than the others. */
static void even_out(const struct exchange *exchange, part_list *parts, struct range range)
{
    part_list paced = copy_parts(parts);
    vec_each (part, &paced)
        part->weight = part->outline.cells > 0
                           ? part->outline.cells / cost_of_part(exchange, part, &part->outline).total_us
                           : 0;
    bool has_room = !split_shares(&exchange->footprint->plan->layout, &paced, range);
    for (size_t i = 0; has_room && i < parts->count; i++)
        parts->at[i].fair_cells = paced.at[i].fair_cells;
    vec_free(&paced);
}

/* Cuts all of the curve, or each zone's stretch of it. With an exchange, it evens the shares out first. */
static void cut_once(const struct layout *layout, part_list *parts, bool keeps_zones,
                     const struct exchange *exchange, double neatness)
{
    struct range range = {0};
    for (part_list group = keeps_zones ? split_zone(parts, parts->at) : *parts; group.count;
         group = split_zone(parts, group.at + group.count)) {
        range = (struct range){range.end, keeps_zones ? vec_last(&group)->end : layout->blocks};
        if (exchange && range_length(range))
            even_out(exchange, &group, range);
        split_cut(layout, &group, range, neatness);
    }
    set_outlines(layout, parts);
}

static void try_cuts(const struct footprint *footprint, part_list *parts, struct placement *best,
                     part_list *trial, bool keeps_zones)
{
    int64_t holders = 0;
    vec_each (part, trial)
        holders += part->fair_cells > 0;
    size_t ways = holders > 1 && holders <= MOST_PARTS_NEATENED ? COUNT_OF(NEATNESS) : 1;
    int rounds = holders > 1 && holders <= MOST_PARTS_POLISHED ? POLISHING_ROUNDS : 1;
    struct placement tried = {.framing.steps = 1};
    for (int round = 0; round < rounds; round++) {
        struct exchange exchange = cost_exchange(footprint, cost_company(trial), tried.framing);
        for (size_t way = ways; way-- > 0;) {
            cut_once(&footprint->plan->layout, trial, keeps_zones,
                     round && way + 1 == ways ? &exchange : NULL, NEATNESS[way]);
            tried = weigh(footprint, trial);
            keep_better(parts, best, trial, tried, WORTH_REFINING);
        }
    }
}

struct placement placement_cut(const struct footprint *footprint, part_list *parts)
{
    struct placement best = {.framing.steps = 1, .step_us = INFINITY};
    part_list trial = copy_parts(parts);
    try_cuts(footprint, parts, &best, &trial, false);
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), best.framing);
    double uplink_us = 0, weight = 0;
    vec_each (part, parts) {
        uplink_us = fmax(uplink_us, cost_of_uplink(&exchange, part, &part->zone_outline));
        weight += part->weight;
    }
    /* While an uplink sets the pace, the frame that suits the devices does not show. */
    struct framing frames[] = {
        {.steps = 1}, {.steps = cost_best_pass(parts)}, {.steps = cost_best_pass(parts), .is_thin = true}};
    for (size_t n = frames[1].steps == 1; n < COUNT_OF(frames) && uplink_us > TIGHT_UPLINK * best.step_us;
         n++) {
        exchange = cost_exchange(footprint, exchange.company, frames[n]);
        if (zoning_find(&exchange, &trial, (double)footprint->plan->cells / weight * SECOND, best.step_us))
            try_cuts(footprint, parts, &best, &trial, true);
    }
    vec_free(&trial);
    return best;
}

enum hindrance placement_hindrance(const struct footprint *footprint, const struct part *part,
                                   struct placement placement)
{
    double all = (double)footprint->plan->cells, cells = part->weight * placement.step_us / SECOND;
    struct outline outline = outline_of_share(&footprint->plan->layout, cells * all / (all + cells));
    struct exchange exchange = cost_exchange(footprint, (struct company){.devices = 2, .is_networked = true},
                                             (struct framing){.steps = 1});
    struct step_cost cost = cost_of_part(&exchange, part, &outline);
    double uplink_us = cost_of_uplink(&exchange, part, &outline);
    double rest_us = cost.work / part->weight * SECOND + cost.handling_us;
    if (part->stall_us)
        return HINDRANCE_STALLS;
    if (fmax(cost.link_us, uplink_us) > rest_us)
        return cost.link_us >= uplink_us ? HINDRANCE_LINK : HINDRANCE_UPLINK;
    return cells < NEGLIGIBLE_SHARE * all ? HINDRANCE_SLOW : HINDRANCE_OVERHEAD;
}
