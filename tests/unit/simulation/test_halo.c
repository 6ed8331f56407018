#include "base/random.h"
#include "control/orders.h"
#include "stencil.h"
#include "step/halo.h"
#include "unit.h"

enum { SUBDOMAINS = 5 };

static const struct halo_transfer *find_transfer(const halo_transfers *transfers, uint64_t key)
{
    const struct halo_transfer *found = NULL;
    vec_each (transfer, transfers) {
        ck_assert(!found || transfer->key != key);
        found = transfer->key == key ? transfer : found;
    }
    ck_assert_ptr_nonnull(found);
    return found;
}

/* Counts, cell by cell, what lies within that depth of a range and outside it. */
static int64_t cells_around(const struct layout *layout, struct range own, int64_t depth)
{
    const int64_t *shape = layout->shape;
    int64_t cells = shape[0] * shape[1] * shape[2];
    char *is_near = mem_zeroed((size_t)cells, 1);
    box_list around = {0};
    for (int64_t block = own.begin; block < own.end; block++)
        layout_wrap(layout,
                    box_grow(layout_block(layout, block), border_even((int64_t[]){depth, depth, depth})),
                    &around);
    vec_each (box, &around)
        for (int64_t i = box->low[0]; i < box->high[0]; i++)
            for (int64_t j = box->low[1]; j < box->high[1]; j++)
                memset(is_near + (i * shape[1] + j) * shape[2] + box->low[2], 1,
                       (size_t)(box->high[2] - box->low[2]));
    int64_t count = 0;
    for (int64_t cell = 0; cell < cells; cell++)
        count += is_near[cell];
    vec_free(&around);
    free(is_near);
    return count - layout_cells(layout, own);
}

static void check_exchange(const struct plan *plan, const struct subdomain *subdomains, size_t count,
                           int64_t steps)
{
    struct halo halos[SUBDOMAINS] = {0};
    struct pool pool = {0};
    const struct footprint *footprint = footprint_make(plan, (struct bytes){0}, &pool);
    size_t sent = 0, received = 0;
    for (size_t i = 0; i < count; i++)
        halo_plan(&halos[i], footprint, subdomains, count, subdomains_range(subdomains, i),
                  (struct halo_request){steps});
    for (size_t i = 0; i < count; i++) {
        int64_t bytes = 0;
        vec_each (transfer, &halos[i].in) {
            const struct halo_transfer *twin = find_transfer(&halos[transfer->peer.node].out, transfer->key);
            ck_assert_uint_eq(twin->peer.node, i);
            ck_assert_uint_eq(twin->parts_count, transfer->parts_count);
            ck_assert_mem_eq(twin->parts, transfer->parts, transfer->parts_count * sizeof *transfer->parts);
            ck_assert_int_le(transfer->bytes, CHUNK_BYTES);
            bytes += transfer->bytes;
        }
        int64_t cells = cells_around(&plan->layout, subdomains_range(subdomains, i),
                                     steps * plan->job->stages->radius[0]);
        ck_assert_int_eq(bytes, cells * (int64_t)sizeof(float));
        sent += halos[i].out.count;
        received += halos[i].in.count;
    }
    ck_assert_uint_eq(sent, received);
    for (size_t i = 0; i < count; i++)
        halo_free(&halos[i]);
    pool_free(&pool);
}

TEST_ROUNDS(both_ends_agree_on_transfers_that_hold_each_needed_cell_once, 60)
{
    struct random random = {(uint64_t)_i};
    struct pool pool = {0};
    int64_t shape[3];
    for (int axis = 0; axis < 3; axis++)
        shape[axis] = 6 + random_below(&random, 30);
    const struct plan *plan = stencil_plan(shape, random_below(&random, 3), _i % 2, &pool);
    struct subdomain subdomains[SUBDOMAINS];
    size_t count = 0;
    for (int64_t end = 0; end < plan->layout.blocks; count++) {
        end = count + 1 == SUBDOMAINS ? plan->layout.blocks
                                      : end + 1 + random_below(&random, plan->layout.blocks - end);
        subdomains[count] = (struct subdomain){count, 0, end};
    }
    check_exchange(plan, subdomains, count, 1 + random_below(&random, 4));
    pool_free(&pool);
}

TEST(a_large_face_travels_in_several_transfers)
{
    struct pool pool = {0};
    const struct plan *plan = stencil_plan((int64_t[]){128, 128, 512}, 16, true, &pool);
    struct subdomain subdomains[] = {{0, 0, plan->layout.blocks / 2}, {1, 0, plan->layout.blocks}};
    check_exchange(plan, subdomains, COUNT_OF(subdomains), 1);
    pool_free(&pool);
}
