/* Keeps what a job's stages cost on a device between runs. Tile shapes and frame depths follow from that
 * cost, so a job that has run here before starts with its tuned ones. A lost file costs a few short frames.
 */
#pragma once

#include "compute/engine/driver.h"

/* The file for this job, device, driver and number of threads. */
const char *tuning_path(const struct driver *driver, const char *cache_dir, struct pool *pool);
/* Leaves the driver as it is unless the file is sound. */
void tuning_recall(struct driver *driver, const char *path);
void tuning_keep(const struct driver *driver, const char *path);
