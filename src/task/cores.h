/* Picks the processors that a command is bound to. Commands on one machine get different ones while there are
 * enough, also when they belong to different nodes. */
#pragma once

#include "base/mem.h"

#include <sched.h>

struct core_claim {
    cpu_set_t allowed, chosen;
    VEC(int) tokens;
};

/* Chooses all that this process may use, if those are no more than `count`. */
void cores_claim(struct core_claim *claim, int64_t count);
void cores_release(struct core_claim *claim);
