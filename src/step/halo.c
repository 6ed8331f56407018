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

static void add_transfers(struct halo *halo, halo_transfers *transfers, const struct plan *plan,
                          const struct halo_shape *shape, struct subdomain peer, struct range giver,
                          struct range taker)
{
    box_list boxes = {0};
    layout_halo(&plan->layout, giver, taker, shape->depth, &boxes);
    cut_boxes(&boxes, shape->cell_bytes);
    struct box *kept = pool_copy(&halo->pool, boxes.at, boxes.count, sizeof *boxes.at);
    uint64_t pair = hash_pair((uint64_t)giver.begin, (uint64_t)taker.begin);
    for (size_t i = 0; i < boxes.count; i++) {
        int64_t bytes = box_cells(kept[i]) * shape->cell_bytes;
        if (!i || vec_last(transfers)->bytes + bytes > CHUNK_BYTES)
            vec_push(transfers,
                     (struct halo_transfer){.peer = peer, .key = hash_pair(pair, i), .boxes = &kept[i]});
        vec_last(transfers)->boxes_count++;
        vec_last(transfers)->bytes += bytes;
    }
    vec_free(&boxes);
}

void halo_plan(struct halo *halo, const struct plan *plan, const struct subdomain *subdomains, size_t count,
               struct range own, int64_t steps)
{
    struct halo_shape shape = plan_halo(plan, steps);
    if (!shape.cell_bytes || count < 2)
        return;
    range_set near = {0};
    layout_neighbours(&plan->layout, own, shape.depth, &near);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        struct range theirs = subdomains_range(subdomains, i);
        while (next < near.count && near.at[next].end <= theirs.begin)
            next++;
        if (next == near.count || near.at[next].begin >= theirs.end || range_equal(theirs, own))
            continue;
        add_transfers(halo, &halo->out, plan, &shape, subdomains[i], own, theirs);
        add_transfers(halo, &halo->in, plan, &shape, subdomains[i], theirs, own);
    }
    vec_free(&near);
}

void halo_free(struct halo *halo)
{
    pool_free(&halo->pool);
    vec_free(&halo->out);
    vec_free(&halo->in);
}
