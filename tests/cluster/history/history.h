/* One seeded history: a random grid and job, a run of faults, then healing and the final demands. */
#pragma once

#include "audit/audit.h"

struct history_options {
    size_t nodes; /* with 0, the seed picks from 3 to 30 */
    bool has_users, has_flows, has_defect, has_keys, has_shares, has_firewalls;
    enum detail detail;
};

/* The caller reads the world's violation, and frees it. */
struct world *history_play(uint64_t seed, struct history_options options);
