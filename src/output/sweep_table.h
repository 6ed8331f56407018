/* The table of a sweep of simulations, as CSV: each member's name, values, state and last monitor row. */
#pragma once

#include "proto/tasks.h"

struct sweep_member {
    const char *name, *state;
    struct last_row monitor;
};

/* Takes one member for each combination of values. The caller frees the result. */
char *sweep_table_text(const struct flow_sweep *sweep, const struct sweep_member *members);
