/* What this machine lends: which devices, and how much memory each may use. */
#pragma once

#include "compute/worker/worker.h"
#include "node/member/memory.h"
#include "node/settings.h"

struct lending {
    struct device *devices;
    size_t count;
    struct budget budget;
};

struct worker_options devices_options(const struct settings *settings, const char *cache_dir);
/* Blocks while the devices are calibrated, and logs them. They live in the pool. */
bool devices_choose(const struct settings *settings, const struct worker_options *options, struct pool *pool,
                    struct lending *lending, struct error *error);
/* Its choice alone: keeps those of the listed devices that `which`, the value of --devices, names. */
bool devices_pick(const char *which, struct device *devices, size_t *count, struct error *error);
/* For --list-devices. */
bool devices_print(const struct settings *settings, struct error *error);
