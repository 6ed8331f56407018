/* The folder in which a worker's driver keeps compiled kernels. PoCL neither locks, checks nor prunes it. */
#pragma once

#include "base/error.h"
#include "compute/worker/channel.h"

/* In the node: makes the folder for this setup's task and device, and sets `cache_is_shared`. A CPU runs
 * its code from there, so it gets a temporary folder in place of a noexec one. The caller frees the path. */
char *cache_make_folder(const char *cache_dir, struct worker_setup *setup, struct error *error);

/* In the worker, around whatever compiles. The first waits for other workers, calling `alive` meanwhile, and
 * deletes code that is damaged; the second takes what it returned, and records the checksums of new code. */
int cache_enter(const struct worker_setup *setup, void (*alive)(void *context), void *context);
void cache_leave(const struct worker_setup *setup, int lock);
