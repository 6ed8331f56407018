/* The parcels that one owner exchanges with its neighbours before a frame. Both ends of each work it out
 * alike, so a parcel carries nothing but cells. */
#pragma once

#include "job/plan.h"
#include "proto/orders.h"

struct halo_parcel {
    struct owner peer;
    uint64_t key; /* the same at both ends */
    struct box *boxes;
    size_t boxes_count;
    int64_t bytes;
};

typedef VEC(struct halo_parcel) halo_parcels;

struct halo {
    struct pool pool;
    halo_parcels out, in;
};

/* For a frame of so many steps; for a monitor sample, 0. */
void halo_plan(struct halo *halo, const struct plan *plan, const struct owner *owners, size_t count,
               struct range own, int64_t steps);
void halo_free(struct halo *halo);
