/* How much of this machine the process may use. A container, a service or a batch job often allows less than
 * the machine has, through either version of cgroups. */
#pragma once

#include <stdint.h>

/* `root` stands before /proc and /sys. It is "" except in tests. */

/* The processors that it may run on, or as many as its CPU quota keeps busy. */
int machine_cores(const char *root);
/* In bytes: what is free now, within its limit. */
int64_t machine_free_memory(const char *root);
