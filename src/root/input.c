/* Spreads a job's input over the disks, roughly as its blocks will be, so that little of it travels twice. */
#include "root/state/stored.h"

enum { MOST_PLACES = 64 };

typedef VEC(struct place) place_list;

static bool wants_input(const struct root *root, const struct job_entry *entry)
{
    const struct record *record = entry->record;
    return entry->spec && job_state_is_active(record->state) &&
           (record->checkpoint_step < 0 || entry->needs_input) &&
           (int64_t)root->tree->chart->count >= record->min_nodes && root_has_census(root) &&
           !stored_has_input(root, entry);
}

static int64_t room_of(const struct root *root, const struct node *node)
{
    const struct vitals *vitals = root_vitals(root, node->id);
    return vitals && !node->leaving && !vitals->cramped ? vitals->room : 0;
}

bool root_has_room_for_input(const struct root *root, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    int64_t block_bytes = plan_chunk_bytes(plan, &plan->input, (struct range){0, 1});
    for (size_t i = 0; i < root->tree->chart->count; i++)
        if (room_of(root, &root->tree->chart->nodes[i]) > block_bytes)
            return true;
    return false;
}

/* The node that will compute the blocks, while it has room to spare for checkpoints; else the roomiest. */
static void place_blocks(const struct root *root, const struct plan *plan, const struct node *owner,
                         struct range blocks, place_list *places)
{
    const struct chart *chart = root->tree->chart;
    const struct node *node = owner;
    if (room_of(root, owner) / 2 < plan_chunk_bytes(plan, &plan->input, blocks))
        for (size_t i = 0; i < chart->count; i++)
            node = room_of(root, &chart->nodes[i]) > room_of(root, node) ? &chart->nodes[i] : node;
    while (range_length(blocks) > 1 && plan_chunk_bytes(plan, &plan->input, blocks) > room_of(root, node) / 2)
        blocks.end = (blocks.begin + blocks.end) / 2;
    if (plan_chunk_bytes(plan, &plan->input, blocks) < room_of(root, node))
        vec_push(places, (struct place){.node = node->id, .address = node->address, .blocks = blocks});
}

struct place *root_input_wanted(struct root *root, const struct job_entry *entry, struct pool *pool,
                                size_t *count)
{
    *count = 0;
    if (!wants_input(root, entry))
        return NULL;
    const struct plan *plan = entry->spec->plan;
    claim_list claims = root_weigh_devices(root, NULL);
    if (!claims.count)
        vec_push(&claims, (struct claim){.node = root->tree->id, .weight = 1});
    vec_each (claim, &claims)
        claim->most_cells = plan->cells;
    split_shares(&plan->layout, &claims);
    split_cut(&plan->layout, &claims);
    const struct stock *stock =
        catalog_find(&root->catalog, (struct object){.run = entry->record->dataset, .series = SERIES_INPUT});
    tier_list tiers = stock_tiers(stock, spec_blocks(entry->spec), NULL);
    place_list places = {0};
    vec_each (tier, &tiers) {
        struct range share = {0};
        for (size_t i = 0; !tier->copies && i < claims.count && places.count < MOST_PLACES; i++) {
            share = (struct range){share.end, claims.at[i].end};
            if (range_length(range_intersect(share, tier->blocks)))
                place_blocks(root, plan, chart_find(root->tree->chart, claims.at[i].node),
                             range_intersect(share, tier->blocks), &places);
        }
    }
    struct place *wanted = pool_copy(pool, places.at, places.count, sizeof *places.at);
    *count = places.count;
    vec_free(&places);
    vec_free(&tiers);
    vec_free(&claims);
    return wanted;
}
