/* Gives most machines keys of their own, has an admin revoke one amid the faults, and demands that it ends up
 * shut out everywhere. */
#pragma once

#include "world/world.h"

struct revocations;

/* Before any machine starts. */
struct revocations *revocations_create(struct world *world);
/* Once the first job's needs are known. */
void revocations_schedule(struct revocations *revocations, int64_t within_us);
/* After the healing. */
void revocations_demand(struct revocations *revocations, int64_t patience_us);
