/* The transfers that one device exchanges with its neighbours before a frame. Both ends of each work it out
 * alike, so a transfer carries nothing but cells. */
#pragma once

#include "job/plan.h"
#include "proto/orders.h"

struct halo_transfer {
    struct subdomain peer;
    uint64_t key; /* the same at both ends */
    struct box *boxes;
    size_t boxes_count;
    int64_t bytes;
};

typedef VEC(struct halo_transfer) halo_transfers;

struct halo {
    struct pool pool;
    halo_transfers out, in;
};

/* For a frame of so many steps; for a monitor sample, 0. */
void halo_plan(struct halo *halo, const struct plan *plan, const struct subdomain *subdomains, size_t count,
               struct range own, int64_t steps);
void halo_free(struct halo *halo);
