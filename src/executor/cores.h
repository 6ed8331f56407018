/* Picks the processors that a command is bound to. Commands on one machine get different ones while there are
 * enough, also when they belong to different nodes. */
#pragma once

#include "base/mem.h"

#include <sched.h>

struct core_claim {
    cpu_set_t allowed, chosen;
    VEC(int) locks;
};

/* Chooses all that this process may use, if those are no more than `count`. */
void cores_claim(struct core_claim *claim, int64_t count);
/* A process may widen its own affinity. This narrows that of every thread below this process to the chosen
 * processors again. Threads that have bound themselves to some of those are left as they are. */
void cores_enforce(const struct core_claim *claim);
void cores_release(struct core_claim *claim);
