/* One seeded history: a random grid and job, a run of faults, then healing and the final demands. */
#pragma once

#include "audit/audit.h"

/* With 0 nodes, the seed picks from 3 to 30. The caller reads the world's violation, and frees it. */
struct world *history_play(uint64_t seed, size_t nodes, bool has_users, enum detail detail);
