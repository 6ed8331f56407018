/* Which device a worker uses, how much of it, and whom it tells that the device still works. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct device_options {
    const char *cache_dir;    /* for compiled kernels and calibrations; NULL for none */
    int64_t device_index;     /* as engine_list_devices numbers it */
    uint64_t device_identity; /* as that gives it; unless it is 0, the number does not count */
    int threads;              /* for a CPU device; 0 for every core */
    double cpu_share;         /* of the time that each thread may work, in (0, 1]; 0 counts as 1 */
    int64_t memory;           /* the most bytes of field data; 0 for what the device has */
    double denormal_slowdown; /* of a multiplication; 0 to measure it */
    int64_t cache_bytes;      /* of a core; 0 for what it has */
    bool always_fuses;        /* a GPU takes as many steps in a launch as fit, however small the job */
    /* May be NULL. Called as a long command gets on, and never while a kernel hangs. It may come from a
     * thread of the engine's, but only during a call into the engine, and never twice at once. */
    void (*alive)(void *context);
    /* May be NULL. Whether another command waits, for which WORK_INTERIOR then ends. */
    bool (*is_wanted)(void *context);
    void *context;
};
