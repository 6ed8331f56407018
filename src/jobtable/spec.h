/* A job's encoded description with what follows from it, shared by reference. */
#pragma once

#include "job/outputs.h"
#include "job/plan.h"

struct spec {
    int references;
    struct pool pool;
    struct buf *encoded;
    uint64_t hash;
    const struct job *job;
    const struct plan *plan;
    const struct flow *flow; /* NULL for a simulation; else the job and the plan are only its outline */
    struct flow_links links;
    struct outputs outputs;
};

/* Takes a reference of its own to the bytes. */
struct spec *spec_decode(struct buf *encoded, struct error *error);
/* Both accept NULL. */
struct spec *spec_ref(struct spec *spec);
void spec_unref(struct spec *spec);

static inline struct range spec_blocks(const struct spec *spec)
{
    return (struct range){0, spec->plan->layout.blocks};
}
