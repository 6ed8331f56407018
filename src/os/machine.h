/* How much of this machine the process may use. A container, a service or a batch job often allows less than
 * the machine has, through either version of cgroups. */
#pragma once

#include <stdint.h>

/* `root` stands before /proc and /sys. It is "" except in tests. */

/* The processors that it may run on, or as many as its CPU quota keeps busy. */
int machine_cores(const char *root);

/* In bytes. */
struct machine_memory {
    int64_t limit; /* of its cgroups; INT64_MAX without one */
    int64_t free;  /* now, within that limit */
};

struct machine_memory machine_memory(const char *root);
