/* Decides which pilots to submit and which to withdraw. Pure: it sees the demand and the queues as they are
 * now, so a `gridctl pilot` that is started again carries on where the last one stopped. */
#pragma once

#include "cluster/demand.h"
#include "cluster/slurm.h"

struct provision_site {
    const struct site *site;
    const struct dag_site *cost;
    struct pilots pilots;  /* without those that were withdrawn */
    const bool *is_idle;   /* for each: whether it has long been without work */
    int64_t wait_us;       /* expected for a new pilot; NEVER if the site takes none now */
    int64_t leaving_cores; /* that withdrawn pilots still hold */

    /* The decision, in the pool. */
    struct pilots to_submit, to_withdraw;
};

/* `lead_us` is how long it takes us to notice a need, and a pilot to get ready once it starts. */
void provision_decide(struct provision_site *sites, size_t count, struct demand demand, int64_t lead_us,
                      struct pool *pool);
