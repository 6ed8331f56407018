/* The transfers that one device exchanges with its neighbours before a frame. Both ends of each work it out
 * alike, so a transfer carries nothing but cells. */
#pragma once

#include "job/footprint.h"
#include "proto/orders.h"

struct halo_transfer {
    struct subdomain peer;
    uint64_t key; /* the same at both ends */
    struct halo_part *parts;
    size_t parts_count;
    int64_t bytes;
};

typedef VEC(struct halo_transfer) halo_transfers;

struct halo {
    struct pool pool;
    halo_transfers out, in;
};

struct halo_request {
    int64_t steps; /* of the frame; 0 for a monitor sample */
    bool is_thin;  /* it is for just this stage instead */
    bool is_leg;   /* or for just the leg of that number */
    size_t stage;
    bool has_constants; /* the fields that never change are sent too */
};

void halo_plan(struct halo *halo, const struct footprint *footprint, const struct subdomain *subdomains,
               size_t count, struct range own, struct halo_request request);
/* The halo of some of the device's own blocks, constant fields included: `out` has the cells that the device
 * owns, and `in` those that are in its own halo. */
void halo_plan_within(struct halo *halo, const struct footprint *footprint, struct range own,
                      struct range blocks, struct halo_request request);
void halo_free(struct halo *halo);

/* The halos that have been planned under one assignment. */
typedef VEC(struct cached_halo *) halo_cache;

/* As halo_plan, but once for each request. The halo lasts until the cache is cleared. */
const struct halo *halo_cache_plan(halo_cache *cache, const struct footprint *footprint,
                                   const struct subdomain *subdomains, size_t count, struct range own,
                                   struct halo_request request);
void halo_cache_clear(halo_cache *cache);
