#include "partition/zoning.h"

#include "partition/capacity.h"

#include <math.h>

enum { STRETCHES = 64, CUTS = STRETCHES + 1, MOST_ZONES = 32, TIME_HALVINGS = 8 };

struct search {
    const struct exchange *exchange;
    int64_t cuts[CUTS];
    struct outline outlines[CUTS][CUTS]; /* between two cuts */
    int from[MOST_ZONES][CUTS]; /* where a zone that ends at a cut can begin; -1 if it cannot end there */
};

static void list_stretches(struct search *search)
{
    const struct layout *layout = &search->exchange->footprint->plan->layout;
    for (int end = 0; end < CUTS; end++) {
        search->cuts[end] =
            layout_neat_cut(layout, layout->blocks * end / STRETCHES, layout->blocks / STRETCHES / 2 - 1);
        for (int begin = 0; begin < end; begin++)
            search->outlines[begin][end] =
                outline_of_range(layout, (struct range){search->cuts[begin], search->cuts[end]});
    }
}

/* Whether the zones, one after the other, can cover the curve in such a step. Each takes as little as it may.
 */
static bool can_keep(struct search *search, part_list *parts, double step_us)
{
    int z = 0;
    capacity_fill(search->exchange, parts, step_us);
    split_each_zone (zone, parts) {
        double capacity = split_fair_sum(&zone);
        for (int end = 0; end < CUTS; end++) {
            int begin = end;
            for (; begin >= 0; begin--) {
                const struct outline *outline = &search->outlines[begin][end];
                if ((z ? search->from[z - 1][begin] >= 0 : !begin) && outline->cells <= capacity &&
                    cost_of_uplink(search->exchange, zone.at, outline) <= step_us)
                    break;
            }
            search->from[z][end] = begin;
        }
        z++;
    }
    return search->from[z - 1][STRETCHES] >= 0;
}

static void follow(const struct search *search, part_list *parts, int zones)
{
    int ends[MOST_ZONES + 1];
    ends[zones] = STRETCHES;
    for (int z = zones; z > 0; z--)
        ends[z - 1] = search->from[z - 1][ends[z]];
    const int *end = ends;
    split_each_zone (zone, parts) {
        double cells = search->outlines[end[0]][end[1]].cells, capacity = split_fair_sum(&zone);
        vec_each (part, &zone)
            part->fair_cells *= cells > 0 ? cells / capacity : 0;
        vec_last(&zone)->end = search->cuts[*++end];
    }
}

bool zoning_find(const struct exchange *exchange, part_list *parts, double least_us, double most_us)
{
    int zones = 0;
    split_each_zone (zone, parts)
        zones++;
    if (zones < 2 || zones > MOST_ZONES)
        return false;
    struct search *search = mem_zeroed(1, sizeof *search);
    search->exchange = exchange;
    list_stretches(search);
    for (int n = 0; n < TIME_HALVINGS; n++) {
        double middle = sqrt(least_us * most_us);
        *(can_keep(search, parts, middle) ? &most_us : &least_us) = middle;
    }
    bool is_found = can_keep(search, parts, most_us);
    if (is_found)
        follow(search, parts, zones);
    free(search);
    return is_found;
}
