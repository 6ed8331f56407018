#include "partition/split.h"

#include <math.h>

/* The slowest device sets the pace, so too much is worse than too little. */
#define SLACK_ABOVE 0.02
#define SLACK_BELOW 0.05
/* How far above its share a device may end up: the first that whole blocks allow, of a growing series. */
#define LEAST_EXCESS 0.05
#define MOST_EXCESS 1.0
#define EXCESS_GROWTH 1.25

struct cutting {
    const struct layout *layout;
    struct part *parts;
    double neatness;
    double base; /* the cells before the range */
    bool has_slack;
    bool keeps_cuts;
};

static int64_t all_cells(const struct layout *layout)
{
    return layout->shape[0] * layout->shape[1] * layout->shape[2];
}

/* Cuts fall between blocks, so a share may come out one block larger than planned. */
double split_room(const struct layout *layout, const struct part *part)
{
    const int64_t *side = layout->block_shape;
    if (part->most_cells >= all_cells(layout))
        return (double)all_cells(layout);
    return (double)max64(part->most_cells - side[0] * side[1] * side[2], 0);
}

static int heavier_first(const void *a, const void *b)
{
    const struct part *first = *(struct part *const *)a, *second = *(struct part *const *)b;
    if (first->weight != second->weight)
        return first->weight < second->weight ? 1 : -1;
    return (first > second) - (first < second);
}

/* Shares by weight. Whoever is full keeps what fits, and the others share the rest again. */
static void fill(const struct layout *layout, struct part **chosen, size_t count, double weight, double left)
{
    for (size_t open = count, before = 0; open && open != before;) {
        double per_weight = left / weight;
        before = open;
        for (size_t i = open; i-- > 0;) {
            struct part *part = chosen[i];
            part->fair_cells = fmin(part->weight * per_weight, split_room(layout, part));
            if (part->fair_cells < split_room(layout, part))
                continue;
            left -= part->fair_cells;
            weight -= part->weight;
            chosen[i] = chosen[--open];
        }
    }
}

part_list split_zone(const part_list *parts, const struct part *first)
{
    size_t from = parts->count ? (size_t)(first - parts->at) : 0, end = from;
    while (end < parts->count && parts->at[end].zone == first->zone)
        end++;
    return end > from ? (part_list){.at = parts->at + from, .count = end - from} : (part_list){0};
}

double split_fair_sum(const part_list *parts)
{
    double cells = 0;
    vec_each (part, parts)
        cells += part->fair_cells;
    return cells;
}

int64_t split_shares(const struct layout *layout, part_list *parts, struct range range)
{
    struct part **order = mem_zeroed(parts->count + 1, sizeof(struct part *));
    for (size_t i = 0; i < parts->count; i++) {
        order[i] = &parts->at[i];
        order[i]->fair_cells = 0;
    }
    qsort(order, parts->count, sizeof(struct part *), heavier_first);
    double weight = 0, cells = (double)layout_cells(layout, range), missing = cells;
    size_t chosen = 0;
    for (; chosen < parts->count && order[chosen]->weight > 0; chosen++) {
        double blocks =
            (double)range_length(range) * order[chosen]->weight / (weight + order[chosen]->weight);
        if (blocks <= 0.5 && missing <= 0)
            break;
        weight += order[chosen]->weight;
        missing -= split_room(layout, order[chosen]);
    }
    if (missing <= 0)
        fill(layout, order, chosen, weight, cells);
    free(order);
    return (int64_t)fmax(missing, 0);
}

static double cells_before(const struct layout *layout, int64_t block)
{
    return (double)layout_cells(layout, (struct range){0, block});
}

static int64_t nearest_cut(const struct layout *layout, struct range range, double cells)
{
    while (range.end - range.begin > 1) {
        int64_t middle = (range.begin + range.end) / 2;
        *(cells_before(layout, middle) <= cells ? &range.begin : &range.end) = middle;
    }
    bool lower = cells - cells_before(layout, range.begin) <= cells_before(layout, range.end) - cells;
    return lower ? range.begin : range.end;
}

static double fair_sum(const struct cutting *cutting, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += cutting->parts[i].fair_cells;
    return sum;
}

/* Where in `range` the parts before `middle` end, and those from it on begin. */
static int64_t choose_cut(const struct cutting *cutting, size_t first, size_t middle, size_t end,
                          struct range range)
{
    const struct layout *layout = cutting->layout;
    double near = fair_sum(cutting, first, middle), far = fair_sum(cutting, middle, end);
    if (near <= 0 || far <= 0)
        return near > 0 ? range.end : range.begin;
    if (!cutting->has_slack)
        return nearest_cut(layout, range, cutting->base + fair_sum(cutting, 0, middle));
    double from = cells_before(layout, range.begin), to = cells_before(layout, range.end);
    double wanted = from + (to - from) * near / (near + far);
    double least = fmax(from + near * (1 - SLACK_BELOW), to - far * (1 + SLACK_ABOVE));
    double most = fmin(from + near * (1 + SLACK_ABOVE), to - far * (1 - SLACK_BELOW));
    if (cutting->keeps_cuts && least <= most) {
        double old = cutting->base;
        for (size_t i = 0; i < middle; i++)
            old += (double)cutting->parts[i].had_cells;
        if (least <= old && old <= most)
            return nearest_cut(layout, range, old);
        /* Half way to the fair cut: at the edge of the slack, any noise would move it again. */
        wanted = (wanted + fmin(fmax(old, least), most)) / 2;
    }
    int64_t cut = nearest_cut(layout, range, wanted);
    int64_t slack = (int64_t)(cutting->neatness * (double)min64(cut - range.begin, range.end - cut));
    return layout_neat_cut(layout, cut, slack);
}

/* What one parent does with its range. */
static void cut_among(const struct cutting *cutting, size_t first, size_t end, struct range range)
{
    if (end - first == 1) {
        cutting->parts[first].end = range.end;
        return;
    }
    size_t level = SIZE_MAX;
    for (size_t i = first + 1; i < end; i++)
        level = cutting->parts[i].level < level ? cutting->parts[i].level : level;
    for (size_t middle = first + 1; middle <= end; middle++) {
        if (middle < end && cutting->parts[middle].level > level)
            continue;
        int64_t cut = middle < end ? choose_cut(cutting, first, middle, end, range) : range.end;
        cut_among(cutting, first, middle, (struct range){range.begin, cut});
        range.begin = cut;
        first = middle;
    }
}

static bool all_fit(const struct layout *layout, const part_list *parts, int64_t begin)
{
    vec_each (part, parts) {
        if (layout_cells(layout, (struct range){begin, part->end}) > part->most_cells)
            return false;
        begin = part->end;
    }
    return true;
}

/* Takes as few blocks as will do off one end of the range. */
static struct range trim(const struct layout *layout, struct range range, double most_cells, bool at_end)
{
    int64_t fitting = 0, too_many = range_length(range) + 1;
    for (int64_t length = too_many - 1; too_many - fitting > 1; length = (fitting + too_many) / 2) {
        struct range kept = at_end ? (struct range){range.begin, range.begin + length}
                                   : (struct range){range.end - length, range.end};
        *((double)layout_cells(layout, kept) <= most_cells ? &fitting : &too_many) = length;
    }
    return at_end ? (struct range){range.begin, range.begin + fitting}
                  : (struct range){range.end - fitting, range.end};
}

/* Pushes what anyone has too much of forwards, and what is left over at the end backwards. */
static bool spread_excess(const struct layout *layout, part_list *parts, struct range range, double excess)
{
    int64_t *cuts = mem_zeroed(parts->count + 1, sizeof *cuts);
    double *most = mem_zeroed(parts->count, sizeof *most);
    cuts[0] = range.begin;
    for (size_t i = 0; i < parts->count; i++) {
        most[i] = fmin(parts->at[i].fair_cells * (1 + excess), (double)parts->at[i].most_cells);
        cuts[i + 1] = trim(layout, (struct range){cuts[i], parts->at[i].end}, most[i], true).end;
    }
    cuts[parts->count] = range.end;
    for (size_t i = parts->count; i-- > 0;)
        cuts[i] = trim(layout, (struct range){cuts[i], cuts[i + 1]}, most[i], false).begin;
    bool fits = cuts[0] == range.begin;
    for (size_t i = 0; fits && i < parts->count; i++)
        parts->at[i].end = cuts[i + 1];
    free(cuts);
    free(most);
    return fits;
}

void split_cut(const struct layout *layout, part_list *parts, struct range range, double neatness)
{
    struct cutting cutting = {.layout = layout,
                              .parts = parts->at,
                              .neatness = neatness,
                              .base = cells_before(layout, range.begin),
                              .has_slack = true};
    vec_each (part, parts)
        cutting.keeps_cuts |= part->had_cells > 0;
    cut_among(&cutting, 0, parts->count, range);
    cutting.has_slack = false;
    if (!all_fit(layout, parts, range.begin))
        cut_among(&cutting, 0, parts->count, range);
    /* Rounding a share of a block or two up would hold the whole grid back. */
    double excess = fmax(LEAST_EXCESS, neatness);
    while (excess < MOST_EXCESS && !spread_excess(layout, parts, range, excess))
        excess *= EXCESS_GROWTH;
}
