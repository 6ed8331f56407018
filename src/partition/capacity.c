#include "partition/capacity.h"

#include "base/units.h"

#include <math.h>

enum { CELL_HALVINGS = 7, MOST_DOUBLINGS = 7 };
#define PRECISION 1.002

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
    for (int n = 0; n < CELL_HALVINGS && low >= least && most > PRECISION * low; n++) {
        double middle = sqrt(low * most);
        *(fits(sizing, middle, step_us) ? &low : &most) = middle;
    }
    return low >= least ? low : 0;
}

static void scale_shares(part_list *parts, double factor)
{
    vec_each (part, parts)
        part->fair_cells *= factor;
}

void capacity_fill(const struct exchange *exchange, part_list *parts, double step_us)
{
    vec_each (part, parts) {
        double most =
            fmin(split_room(&exchange->footprint->plan->layout, part), part->weight * step_us / SECOND);
        part->fair_cells = most_within(&(struct sizing){.exchange = exchange, .part = part}, most, step_us);
    }
}

/* Returns the sum. That is taken before scaling, whose rounding could leave a zone with all cells short of
 * them. */
static double fill_within_uplinks(const struct exchange *exchange, part_list *parts, double step_us)
{
    double sum = 0;
    capacity_fill(exchange, parts, step_us);
    split_each_zone (zone, parts) {
        double cells = split_fair_sum(&zone), most = fmin(cells, (double)exchange->footprint->plan->cells);
        struct sizing sizing = {.exchange = exchange, .part = zone.at, .is_zone = true};
        if (cells <= 0)
            continue;
        double within = most_within(&sizing, most, step_us);
        scale_shares(&zone, within / cells);
        sum += within;
    }
    return sum;
}

/* A device or a zone that holds most of the field keeps it, as less would give it more surface. */
static void shed_excess(part_list *parts, double cells)
{
    part_list kept = {0};
    split_each_zone (zone, parts)
        kept = 2 * split_fair_sum(&zone) > cells && split_fair_sum(&zone) < cells ? zone : kept;
    vec_each (part, parts)
        kept = 2 * part->fair_cells > cells ? (part_list){.at = part, .count = 1} : kept;
    double held = split_fair_sum(&kept), others = split_fair_sum(parts) - held;
    vec_each (part, parts)
        if (!kept.count || part < kept.at || part >= kept.at + kept.count)
            part->fair_cells *= others > 0 ? fmax(cells - held, 0) / others : 0;
}

bool capacity_share(const struct exchange *exchange, part_list *parts, double guess_us)
{
    double cells = (double)exchange->footprint->plan->cells, weight = 0;
    vec_each (part, parts)
        weight += part->weight;
    double low = cells / weight * SECOND, high = guess_us;
    for (int tries = 0; fill_within_uplinks(exchange, parts, high) < cells; tries++) {
        if (tries == MOST_DOUBLINGS)
            return false;
        low = high;
        high *= 2;
    }
    while (high > PRECISION * low) {
        double middle = sqrt(low * high);
        *(fill_within_uplinks(exchange, parts, middle) < cells ? &low : &high) = middle;
    }
    fill_within_uplinks(exchange, parts, high);
    shed_excess(parts, cells);
    return true;
}
