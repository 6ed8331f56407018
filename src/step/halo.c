#include "step/halo.h"

#include "base/random.h"
#include "control/orders.h"

/* Halves boxes until each fits a transfer, keeping rows whole for as long as it can. */
static void cut_boxes(box_list *boxes, int64_t cell_bytes)
{
    for (size_t i = 0; i < boxes->count; i++) {
        while (box_cells(boxes->at[i]) * cell_bytes > CHUNK_BYTES) {
            struct box *box = &boxes->at[i], rest = *box;
            int axis = box->high[1] - box->low[1] > box->high[0] - box->low[0];
            if (box->high[axis] - box->low[axis] == 1)
                axis = 2;
            box->high[axis] = rest.low[axis] = (box->low[axis] + box->high[axis]) / 2;
            vec_push(boxes, rest);
        }
    }
}

typedef VEC(struct halo_part) halo_parts;

static struct border border_of(const struct footprint *footprint, struct halo_request request,
                               size_t component)
{
    return (request.is_leg    ? footprint_leg_needs(footprint, request.stage, component)
            : request.is_thin ? footprint_stage_needs(footprint, request.stage, component)
                              : footprint_needs(footprint, component, request.steps))
        .border;
}

/* Neighbouring components of a field that are needed in the same cells travel together. */
static halo_parts list_parts(const struct footprint *footprint, struct halo_request request,
                             struct range giver, struct range taker)
{
    halo_parts parts = {0};
    for (size_t c = 0, count; c < footprint->components_count; c += count) {
        const struct component *first = &footprint->components[c];
        struct border border = border_of(footprint, request, c);
        for (count = 1; c + count < footprint->components_count && first[count].field == first->field &&
                        border_equal(border_of(footprint, request, c + count), border);)
            count++;
        if (border_is_empty(border) || !(first->changes || request.has_constants))
            continue;
        box_list boxes = {0};
        layout_halo(&footprint->plan->layout, giver, taker, border, &boxes);
        cut_boxes(&boxes, (int64_t)count * first->bytes);
        vec_each (box, &boxes)
            vec_push(&parts, (struct halo_part){.box = *box,
                                                .field = (int64_t)first->field,
                                                .component = first->index,
                                                .components = (int64_t)count});
        vec_free(&boxes);
    }
    return parts;
}

static void add_transfers(struct halo *halo, halo_transfers *transfers, const struct footprint *footprint,
                          struct halo_request request, struct subdomain peer, struct range giver,
                          struct range taker)
{
    halo_parts parts = list_parts(footprint, request, giver, taker);
    struct halo_part *kept = pool_copy(&halo->pool, parts.at, parts.count, sizeof *parts.at);
    uint64_t pair = hash_pair((uint64_t)giver.begin, (uint64_t)taker.begin);
    for (size_t i = 0; i < parts.count; i++) {
        int64_t bytes = box_cells(kept[i].box) * kept[i].components *
                        type_bytes(footprint->plan->job->fields[kept[i].field].type);
        if (!i || vec_last(transfers)->bytes + bytes > CHUNK_BYTES)
            vec_push(transfers,
                     (struct halo_transfer){.peer = peer, .key = hash_pair(pair, i), .parts = &kept[i]});
        vec_last(transfers)->parts_count++;
        vec_last(transfers)->bytes += bytes;
    }
    vec_free(&parts);
}

/* What must cross a zone's uplink has longest to go. */
static void send_farthest_first(halo_transfers *transfers, int64_t zone)
{
    halo_transfers ordered = {0};
    for (int is_near = 0; is_near < 2; is_near++)
        vec_each (transfer, transfers)
            if ((transfer->peer.zone == zone) == is_near)
                vec_push(&ordered, *transfer);
    vec_free(transfers);
    *transfers = ordered;
}

void halo_plan(struct halo *halo, const struct footprint *footprint, const struct subdomain *subdomains,
               size_t count, struct range own, struct halo_request request)
{
    struct border depth = request.is_thin ? footprint->reach : footprint_depth(footprint, request.steps);
    if (border_is_empty(depth) || count < 2)
        return;
    range_set near = {0};
    layout_neighbours(&footprint->plan->layout, own, border_hull(depth, border_flip(depth)), &near);
    size_t next = 0;
    int64_t zone = 0;
    for (size_t i = 0; i < count; i++) {
        struct range theirs = subdomains_range(subdomains, i);
        zone = range_equal(theirs, own) ? subdomains[i].zone : zone;
        while (next < near.count && near.at[next].end <= theirs.begin)
            next++;
        if (next == near.count || near.at[next].begin >= theirs.end || range_equal(theirs, own))
            continue;
        add_transfers(halo, &halo->out, footprint, request, subdomains[i], own, theirs);
        add_transfers(halo, &halo->in, footprint, request, subdomains[i], theirs, own);
    }
    vec_free(&near);
    send_farthest_first(&halo->out, zone);
}

void halo_plan_within(struct halo *halo, const struct footprint *footprint, struct range own,
                      struct range blocks, struct halo_request request)
{
    request.has_constants = true;
    const struct range givers[] = {{own.begin, blocks.begin},
                                   {blocks.end, own.end},
                                   {0, own.begin},
                                   {own.end, footprint->plan->layout.blocks}};
    for (size_t i = 0; i < COUNT_OF(givers); i++)
        add_transfers(halo, i < 2 ? &halo->out : &halo->in, footprint, request, (struct subdomain){0},
                      givers[i], blocks);
}

void halo_free(struct halo *halo)
{
    pool_free(&halo->pool);
    vec_free(&halo->out);
    vec_free(&halo->in);
}

struct cached_halo {
    struct halo_request request;
    struct halo halo;
};

static bool is_same_request(struct halo_request a, struct halo_request b)
{
    return a.steps == b.steps && a.is_thin == b.is_thin && a.is_leg == b.is_leg && a.stage == b.stage &&
           a.has_constants == b.has_constants;
}

const struct halo *halo_cache_plan(halo_cache *cache, const struct footprint *footprint,
                                   const struct subdomain *subdomains, size_t count, struct range own,
                                   struct halo_request request)
{
    vec_each (cached, cache)
        if (is_same_request((*cached)->request, request))
            return &(*cached)->halo;
    struct cached_halo *cached = mem_zeroed(1, sizeof *cached);
    cached->request = request;
    halo_plan(&cached->halo, footprint, subdomains, count, own, request);
    vec_push(cache, cached);
    return &cached->halo;
}

void halo_cache_clear(halo_cache *cache)
{
    vec_each (cached, cache) {
        halo_free(&(*cached)->halo);
        free(*cached);
    }
    vec_free(cache);
}
