/* Before each attempt, the first or one that recovers: finds a whole state to start from, and enough devices
 * that have compiled the kernel. Meanwhile it keeps the job's record saying what it waits for. */
#pragma once

#include "root/simulation/balance.h"

struct startup {
    const struct attempt *attempt;
    const struct balance *balance;
    struct faults *faults;
    int64_t began_at;       /* of the coordinator */
    int64_t first_ready_at; /* since when there have been enough devices; else 0 */
    bool is_rolling_back;
};

/* Stays zeroed while the job waits. */
struct startup_outcome {
    bool is_ready;
    part_list parts; /* the caller frees them */
    struct array_key start;
    enum exit_code exit_code; /* not 0 if the job must fail */
    const char *text;         /* why, or the compiler's warnings */
};

/* Once an attempt has ended. */
void startup_reset(struct startup *startup);
void startup_advance(struct startup *startup, struct startup_outcome *outcome);
