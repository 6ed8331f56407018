#include "root/state/input.h"

#include "job/forcing.h"
#include "root/state/stored.h"
#include "root/state/weights.h"

#include <math.h>

enum { MOST_PLACES = 64 };

/* A smaller input is not worth waiting for link tests. */
#define LARGE_INPUT_BYTES (8 * MIB)
/* A link is slow below this rate, or below this share of the best one's. */
#define SLOW_BYTES_A_SECOND 10e6
#define SLOW_SHARE 0.25

typedef VEC(struct place) place_list;

/* The array of which a client is to send more, and the blocks that the job needs of it. */
struct want {
    struct array_key array;
    const struct series *series; /* NULL if there is none */
    struct range blocks;
};

static struct want find_want(const struct grid *grid, const struct job_entry *entry)
{
    const struct job_record *record = entry->record;
    if (!entry->spec || !job_state_is_active(record->state) ||
        (int64_t)grid->peers->graph->count < record->min_nodes || !grid_has_all_reports(grid))
        return (struct want){0};
    if ((record->checkpoint_step < 0 || entry->needs_input) && !stored_has_input(grid, entry))
        return (struct want){stored_input(entry), &entry->spec->plan->input, spec_blocks(entry->spec)};
    int64_t step = entry->needs_input ? 0 : record->checkpoint_step,
            forcing = stored_lacking_forcing(grid, entry, step);
    if (forcing < 0)
        return (struct want){0};
    return (struct want){stored_forcing(entry, (size_t)forcing), &entry->spec->plan->forcings[forcing],
                         stored_forcing_blocks(entry, (size_t)forcing, step)};
}

static bool heeds_links(const struct grid *grid, const struct plan *plan)
{
    return plan->cells * plan->input.cell_bytes >= LARGE_INPUT_BYTES && grid->peers->graph->count > 1 &&
           !grid->splits_among_all;
}

/* Has those tested that nobody knows yet. */
static bool knows_links(struct grid *grid, const part_list *parts)
{
    bool knows_all = true;
    vec_each (part, parts) {
        if (link_tests_know(&grid->link_tests, part->node))
            continue;
        link_tests_want(&grid->link_tests, part->node);
        grid_poke(grid);
        knows_all = false;
    }
    return knows_all;
}

/* If such a node gets blocks after all, they still cross its link only once. Where all links are slow, the
 * fastest device is the likeliest to work alone. */
static void pass_over_slow_links(const struct grid *grid, part_list *parts)
{
    struct part *fastest = parts->at;
    double best_rate = 0;
    vec_each (part, parts) {
        fastest = part->weight > fastest->weight ? part : fastest;
        best_rate = fmax(best_rate, link_tests_rates(&grid->link_tests, part->node).link);
    }
    vec_each (part, parts) {
        double rate = link_tests_rates(&grid->link_tests, part->node).link;
        if (best_rate < SLOW_BYTES_A_SECOND ? part != fastest
                                            : rate < fmax(SLOW_BYTES_A_SECOND, SLOW_SHARE * best_rate))
            part->weight = 0;
    }
}

static int64_t room_of(const struct grid *grid, const struct node *node)
{
    const struct node_report *node_report = grid_node_report(grid, node->id);
    return node_report && !node->leaving && !node_report->is_full ? node_report->room : 0;
}

bool input_has_room(const struct grid *grid, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    int64_t block_bytes = plan_chunk_bytes(plan, &plan->input, (struct range){0, 1});
    for (size_t i = 0; i < grid->peers->graph->count; i++)
        if (room_of(grid, &grid->peers->graph->nodes[i]) > block_bytes)
            return true;
    return false;
}

/* The node that will compute the blocks, while it has room to spare for checkpoints; else the roomiest. */
static void place_blocks(const struct grid *grid, const struct plan *plan, const struct series *series,
                         const struct node *preferred, struct range blocks, place_list *places)
{
    const struct graph *graph = grid->peers->graph;
    const struct node *node = preferred;
    if (room_of(grid, preferred) / 2 < forcing_chunk_bytes(plan, series, blocks))
        for (size_t i = 0; i < graph->count; i++)
            node = room_of(grid, &graph->nodes[i]) > room_of(grid, node) ? &graph->nodes[i] : node;
    while (range_length(blocks) > 1 && forcing_chunk_bytes(plan, series, blocks) > room_of(grid, node) / 2)
        blocks.end = (blocks.begin + blocks.end) / 2;
    if (forcing_chunk_bytes(plan, series, blocks) < room_of(grid, node))
        vec_push(places, (struct place){.node = node->id, .address = node->address, .blocks = blocks});
}

/* Small frames share chunks, which go to the fastest device's node. */
static void place_missing(const struct grid *grid, const struct plan *plan, const struct series *series,
                          const part_list *parts, struct range missing, place_list *places)
{
    const struct graph *graph = grid->peers->graph;
    if (series != &plan->input && series->chunk_blocks >= plan->layout.blocks) {
        const struct part *fastest = parts->at;
        vec_each (part, parts)
            fastest = part->weight > fastest->weight ? part : fastest;
        place_blocks(grid, plan, series, graph_find(graph, fastest->node), missing, places);
        return;
    }
    for (int64_t first = missing.begin - missing.begin % plan->layout.blocks, frames = 0;
         first < missing.end && frames++ < MOST_PLACES; first += plan->layout.blocks) {
        struct range share = {first, first};
        for (size_t i = 0; i < parts->count && places->count < MOST_PLACES; i++) {
            share = (struct range){share.end, first + parts->at[i].end};
            if (range_length(range_intersect(share, missing)))
                place_blocks(grid, plan, series, graph_find(graph, parts->at[i].node),
                             range_intersect(share, missing), places);
        }
    }
}

void input_ask(struct grid *grid, const struct job_entry *entry, struct pool *pool, struct news *news)
{
    struct want want = find_want(grid, entry);
    if (!want.series)
        return;
    const struct plan *plan = entry->spec->plan;
    part_list parts =
        weights_list(grid, heeds_links(grid, plan) ? entry->spec : NULL, entry->record->job_key);
    news->input_is_due = heeds_links(grid, plan) && !knows_links(grid, &parts);
    if (news->input_is_due) {
        vec_free(&parts);
        return;
    }
    if (heeds_links(grid, plan))
        pass_over_slow_links(grid, &parts);
    if (!parts.count)
        vec_push(&parts, (struct part){.node = grid->peers->id, .weight = 1});
    vec_each (part, &parts)
        part->most_cells = plan->cells;
    split_shares(&plan->layout, &parts, layout_all(&plan->layout));
    split_cut(&plan->layout, &parts, layout_all(&plan->layout), 0);
    tier_list tiers = replicas_tiers(catalog_find(&grid->catalog, want.array), want.blocks, NULL);
    place_list places = {0};
    vec_each (tier, &tiers)
        if (!tier->copies && places.count < MOST_PLACES)
            place_missing(grid, plan, want.series, &parts, tier->blocks, &places);
    news->input_series = want.array.series;
    news->input_is_due = !places.count && want.series != &plan->input; /* until a disk has room */
    news->input_wanted = pool_copy(pool, places.at, places.count, sizeof *places.at);
    news->input_wanted_count = places.count;
    vec_free(&places);
    vec_free(&tiers);
    vec_free(&parts);
}
