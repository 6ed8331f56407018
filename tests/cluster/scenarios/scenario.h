/* What the scenarios share. */
#pragma once

#include "audit/audit.h"
#include "unit.h"

static inline void await(struct world *world, int64_t most_us, world_test *test)
{
    ck_assert_msg(world_run(world, most_us, test), "%s",
                  *world->violation ? world->violation : "it took too long");
}

/* The first client's, as the root has it. */
static inline const struct job_record *job_of(const struct world *world)
{
    const struct machine *root = world_root(world);
    static const struct job_record none = {.checkpoint_step = -1, .reason = ""};
    const struct job_record *record = root ? machine_record(root, world->clients->job_key) : NULL;
    return record ? record : &none;
}
